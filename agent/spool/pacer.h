// How fast a backlog leaves for one master. Pure.
//
// A fleet that comes back from an outage drains at once, and no minion knows how many others do.
// But each sees how long its answers take, and that is the length of the master's queue. While
// answers are quick, a few messages are kept in flight and the master sets the speed. Once they are
// slow, one is, followed by a rest several times as long as the wait: a fleet that would have kept
// a master's queue half a minute long keeps it at a few seconds, and live work gets through.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "agent/spool/records.h"
#include "base/backoff.h"

namespace holdfast::spool {

class Pacer {
 public:
  static constexpr std::size_t kMaxWindow = 4;
  static constexpr Uptime kLongestRest = std::chrono::seconds(60);

  explicit Pacer(std::uint64_t seed) : random_(seed) {}

  // Counts one message against `rate` a second; zero is no limit.
  void sent(Uptime now, double rate);
  void answered(Uptime now, Uptime took, std::int64_t bytes);
  void failed(Uptime now);

  [[nodiscard]] std::size_t window() const { return window_; }
  [[nodiscard]] Uptime ready_at() const;

 private:
  Random random_;
  std::size_t window_ = 1;
  Uptime quickest_ = Uptime::max();
  Backoff failures_{{.first = 500ms, .cap = 15s, .jitter = 0.5}};
  Duration rest_{0};
  Duration ready_at_{0};
};

}  // namespace holdfast::spool
