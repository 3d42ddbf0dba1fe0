// While no worker runs, says when the schedule needs one: shortly before its next job, and when the
// clock or the time zone has been set, since only Python can tell what follows from that.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "base/io/loop.h"
#include "base/io/mailbox.h"
#include "base/time.h"

namespace holdfast::python {

struct ClockSetting {
  WallTime boot;           // When the machine started, going by the clock.
  int64_t utc_offset = 0;  // Seconds.

  // Reads the zone's file, so it is not for the loop.
  [[nodiscard]] static ClockSetting read();
};

class ScheduleAlarm {
 public:
  ScheduleAlarm(io::Loop& loop, std::function<void()> on_ring);
  ScheduleAlarm(const ScheduleAlarm&) = delete;
  ScheduleAlarm& operator=(const ScheduleAlarm&) = delete;

  // `setting` is from before the worker began that reckoned `due`. It may ring inside this call.
  void set(std::optional<WallTime> due, ClockSetting setting);
  void stop() { timer_.stop(); }

 private:
  void check();

  std::function<void()> on_ring_;
  std::optional<WallTime> due_;
  ClockSetting setting_;
  bool reading_ = false;
  io::Mailbox mailbox_;
  io::Timer timer_;
};

}  // namespace holdfast::python
