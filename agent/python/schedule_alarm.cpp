#include "agent/python/schedule_alarm.h"

#include <algorithm>
#include <ctime>
#include <memory>
#include <utility>

#include "base/clock.h"

namespace holdfast::python {
namespace {

// Time for Python to start. If it needs more, the job runs late.
constexpr Duration kWakeAhead = 15s;
// Timers stand still while the machine sleeps, and nothing announces a change of zone.
constexpr Duration kClockCheck = 10s;
constexpr Duration kSmallestStep = 1s;

}  // namespace

ClockSetting ClockSetting::read() {
  const WallTime boot = wall_now() - time_since_boot();
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  tzset();
  localtime_r(&now, &local);
  return {boot, local.tm_gmtoff};
}

ScheduleAlarm::ScheduleAlarm(io::Loop& loop, std::function<void()> on_ring)
    : on_ring_(std::move(on_ring)), mailbox_(loop), timer_(loop, [this] { check(); }) {}

void ScheduleAlarm::set(std::optional<WallTime> due, ClockSetting setting) {
  due_ = due;
  setting_ = setting;
  check();
}

void ScheduleAlarm::check() {
  const Duration left = due_ ? *due_ - kWakeAhead - wall_now() : kClockCheck;
  if (left <= 0s) return on_ring_();
  timer_.start(std::min(left, kClockCheck));
  if (std::exchange(reading_, true)) return;
  const auto now = std::make_shared<ClockSetting>();
  mailbox_.run_off_loop([now] { *now = ClockSetting::read(); },
                        [this, now] {
                          reading_ = false;
                          const bool moved =
                              now->utc_offset != setting_.utc_offset ||
                              std::chrono::abs(now->boot - setting_.boot) >= kSmallestStep;
                          if (moved && timer_.running()) on_ring_();
                        });
}

}  // namespace holdfast::python
