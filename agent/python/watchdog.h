// Tells a slow Python process from a hung one. Pure.
//
//   silent   it has neither spoken nor used the processor: it is stopped, frozen or deadlocked
//   stuck    it lives, but one step, such as one grain, does not end
//
// Time is counted in checks, so a pause of the daemon or of the machine is not held against it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "base/time.h"

namespace holdfast::python {

class Watchdog {
 public:
  struct Limits {
    Duration silence{};  // From its first word on.
    Duration step{};
  };
  enum class Verdict : uint8_t { kWell, kSilent, kStuck };

  explicit Watchdog(Limits limits) : limits_(limits) {}

  void handle_word(bool progress);
  // Call once a period(). The processor's time is asked for only if it has been silent.
  [[nodiscard]] Verdict check(const std::function<int64_t()>& cpu_ticks);

  [[nodiscard]] Duration period() const;
  [[nodiscard]] const Limits& limits() const { return limits_; }

 private:
  Limits limits_;
  bool has_spoken_ = false;
  // Since the last word or progress, at the least. None if that came after the last check.
  std::optional<Duration> silent_for_;
  std::optional<Duration> stuck_for_;
  std::optional<int64_t> cpu_ticks_;
};

}  // namespace holdfast::python
