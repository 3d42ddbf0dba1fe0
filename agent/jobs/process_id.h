#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

namespace holdfast::jobs {

// A pid is used again; together with its start time and the boot it names one process for ever.
struct ProcessId {
  pid_t pid = 0;
  int64_t start_ticks = 0;
  std::string boot;

  bool operator==(const ProcessId&) const = default;
};

}  // namespace holdfast::jobs
