// Types of time. Reading a clock is in clock.h, which pure parts do not include.
#pragma once

#include <chrono>
#include <string>

#include "base/text.h"

namespace holdfast {

using namespace std::chrono_literals;

using Duration = std::chrono::microseconds;
// Never steps, and stands still while the machine sleeps.
using MonoTime = std::chrono::time_point<std::chrono::steady_clock, Duration>;
using WallTime = std::chrono::time_point<std::chrono::system_clock, Duration>;

// The deadline of something that has none. Nothing may be added to it.
inline constexpr MonoTime kNever = MonoTime::max();

[[nodiscard]] constexpr Duration from_seconds(double seconds) {
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
}

[[nodiscard]] constexpr double to_seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

[[nodiscard]] constexpr int64_t to_unix_seconds(WallTime time) {
  return std::chrono::floor<std::chrono::seconds>(time.time_since_epoch()).count();
}

// For log lines: "0.25 s", "12.3 s".
[[nodiscard]] inline std::string seconds_text(Duration duration) {
  const int64_t step_ms = duration < 10s ? 10 : 100;
  const int64_t rounded_ms = (duration.count() / 1000 + step_ms / 2) / step_ms * step_ms;
  return cat(static_cast<double>(rounded_ms) / 1000, " s");
}

}  // namespace holdfast
