// What the kernel says of a process in /proc/PID/stat.
#pragma once

#include <sys/types.h>

#include <cstdint>

namespace holdfast {

// All zero for a process that does not exist.
struct ProcessStat {
  bool alive = false;  // A zombie is not.
  pid_t parent = 0;
  int64_t cpu_ticks = 0;    // Its own, and those of the children that it has waited for.
  int64_t start_ticks = 0;  // Since the boot.
};

[[nodiscard]] ProcessStat process_stat(int64_t pid);
[[nodiscard]] double seconds_of_ticks(int64_t ticks);

}  // namespace holdfast
