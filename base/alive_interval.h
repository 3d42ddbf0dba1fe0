#pragma once

#include "base/time.h"

namespace holdfast {

// The default of master_alive_interval, which paces probes, look-ups and failback.
inline constexpr Duration kAliveInterval = 5s;

}  // namespace holdfast
