// Describes what arrives on one connection, so that failover::Health can judge what it proves.
#pragma once

#include <algorithm>
#include <utility>

#include "agent/link/connection.h"
#include "base/clock.h"
#include "failover/health.h"

namespace holdfast::link {

class TrafficMeter {
 public:
  // Call it before the probe is sent.
  void handle_probe(const Connection& connection) { acknowledged_ = connection.acknowledged(); }
  // A message or a pong is complete.
  void handle_frame() { unfinished_ = 0; }

  [[nodiscard]] failover::Traffic measure(const Connection& connection, size_t bytes) {
    const MonoTime now = mono_now();
    // A heartbeat is counted too, but begins no message.
    if (unfinished_ <= failover::Traffic::kHeartbeatBytes) began_ = now;
    last_read_ = now;
    return {.bytes = bytes,
            .unfinished_before = std::exchange(unfinished_, unfinished_ + bytes),
            .unfinished_for = now - began_,
            .acknowledged = connection.acknowledged() > acknowledged_};
  }

  // A lost packet holds back all after it until it has come again, through the link's whole queue.
  // So a message may pause, and for longer the slower it has been.
  [[nodiscard]] bool in_a_slow_message(MonoTime now) const {
    return unfinished_ > failover::Health::kCongestingBytes &&
           now - last_read_ < std::min<Duration>(3 * (last_read_ - began_), kLongestPause);
  }

 private:
  static constexpr Duration kLongestPause = 20s;

  uint64_t acknowledged_ = 0;
  size_t unfinished_ = 0;
  MonoTime began_{};
  MonoTime last_read_{};
};

}  // namespace holdfast::link
