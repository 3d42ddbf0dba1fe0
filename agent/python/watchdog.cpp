#include "agent/python/watchdog.h"

#include <algorithm>
#include <utility>

namespace holdfast::python {

void Watchdog::handle_word(bool progress) {
  has_spoken_ = true;
  silent_for_.reset();
  cpu_ticks_.reset();
  if (progress) stuck_for_.reset();
}

Watchdog::Verdict Watchdog::check(const std::function<int64_t()>& cpu_ticks) {
  stuck_for_ = stuck_for_ ? *stuck_for_ + period() : 0s;
  // A long call into a C library keeps every thread of Python's from speaking.
  if (silent_for_) {
    const std::optional<int64_t> before = std::exchange(cpu_ticks_, cpu_ticks());
    if (before && before != cpu_ticks_) silent_for_.reset();
  }
  silent_for_ = silent_for_ ? *silent_for_ + period() : 0s;
  if (has_spoken_ && *silent_for_ >= limits_.silence) return Verdict::kSilent;
  return *stuck_for_ >= limits_.step ? Verdict::kStuck : Verdict::kWell;
}

Duration Watchdog::period() const {
  return std::max<Duration>(std::min(limits_.silence, limits_.step) / 20, 1ms);
}

}  // namespace holdfast::python
