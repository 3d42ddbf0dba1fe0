#include "base/clock.h"

#include <ctime>

#include "base/file.h"

namespace holdfast {

MonoTime mono_now() { return std::chrono::floor<Duration>(std::chrono::steady_clock::now()); }

WallTime wall_now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

Duration time_since_boot() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec / 1000);
}

std::string boot_id() {
  return std::string(trim(read_file("/proc/sys/kernel/random/boot_id", 64).value_or("")));
}

}  // namespace holdfast
