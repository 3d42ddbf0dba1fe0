// A master's clock, as the ids of its jobs show it: nothing else that it sends carries a time.
#pragma once

#include <deque>
#include <optional>
#include <string_view>

#include "base/time.h"

namespace holdfast::monitor {

class MasterClock {
 public:
  // `since_boot` never steps, so the estimate stays right when our own clock is set.
  void handle_jid(std::string_view jid, Duration since_boot);
  // Positive if our clock is ahead. Empty until a job has come.
  [[nodiscard]] std::optional<Duration> offset(WallTime now, Duration since_boot) const;

 private:
  std::deque<WallTime> boot_times_;  // of this machine, by the master's clock
};

}  // namespace holdfast::monitor
