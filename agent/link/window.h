// Keeps a transfer from filling a deep queue, behind which probes, publishes and the handshakes of
// new connections would wait for many seconds.
//
// The sender may have as much under way as arrives in a round trip and a half, and 250 ms. That
// fills the line and lets the rate grow, and what waits in the queue drains in half a round trip
// and 250 ms, however many connections share the line.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>

#include "base/time.h"

namespace holdfast::link {

class Window {
 public:
  static constexpr size_t kLeastBytes = size_t{32} << 10U;
  static constexpr size_t kMostBytes = size_t{1} << 30U;

  [[nodiscard]] static Duration horizon_of(Duration round_trip) {
    return round_trip * 3 / 2 + 250ms;
  }

  // Gives the window, when there is a new one. `round_trip` is that of the idle line.
  [[nodiscard]] std::optional<size_t> handle_arrival(size_t bytes, Duration round_trip,
                                                     MonoTime now) {
    const Duration horizon = horizon_of(round_trip);
    // A pause, between messages or for a lost packet, says nothing of the line.
    if (now - std::exchange(last_arrival_, now) > horizon) return begin(now);
    bytes_ += bytes;
    const Duration period = now - began_;
    if (period < std::max<Duration>(round_trip, 250ms)) return std::nullopt;
    const double rate = static_cast<double>(bytes_) / to_seconds(period);
    const auto wanted = static_cast<size_t>(rate * to_seconds(horizon));
    const bool small_talk = bytes_ < kSmallTalkBytes;
    begin(now);
    if (small_talk) return std::nullopt;
    // Smoothed: TCP starts slowly, and what a lost packet has held back arrives all at once.
    const size_t smoothed =
        window_ == 0 ? std::max(wanted, kFirstBytes) : (2 * window_ + wanted) / 3;
    window_ = std::clamp(smoothed, kLeastBytes, kMostBytes);
    return window_;
  }

 private:
  static constexpr size_t kFirstBytes = size_t{128} << 10U;
  static constexpr size_t kSmallTalkBytes = 2048;

  std::nullopt_t begin(MonoTime now) {
    began_ = now;
    bytes_ = 0;
    return std::nullopt;
  }

  MonoTime began_{};
  MonoTime last_arrival_{};
  size_t bytes_ = 0;
  size_t window_ = 0;
};

}  // namespace holdfast::link
