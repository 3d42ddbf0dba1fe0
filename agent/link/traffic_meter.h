// Describes what arrives on one connection, so that failover::Health can judge what it proves.
#pragma once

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
    return {.bytes = bytes,
            .unfinished_before = std::exchange(unfinished_, unfinished_ + bytes),
            .unfinished_for = now - began_,
            .acknowledged = connection.acknowledged() > acknowledged_};
  }

 private:
  uint64_t acknowledged_ = 0;
  size_t unfinished_ = 0;
  MonoTime began_{};
};

}  // namespace holdfast::link
