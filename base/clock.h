#pragma once

#include <string>

#include "base/time.h"

namespace holdfast {

[[nodiscard]] MonoTime mono_now();
[[nodiscard]] WallTime wall_now();
// Never steps, and goes on while the machine sleeps.
[[nodiscard]] Duration time_since_boot();
// The kernel's id of this boot; empty where there is no /proc.
[[nodiscard]] std::string boot_id();

}  // namespace holdfast
