// Walks the way to each master as the daemon would, and says where it ends and why. It writes no
// file and takes no job; a master sees one sign-in for each of its addresses.
#pragma once

#include <vector>

#include "agent/cli/doctor/report.h"
#include "agent/config/config.h"

namespace holdfast::doctor {

inline constexpr Duration kDefaultPatience = 15s;

// Blocks; all masters are examined at once. `patience` is for each answer of a master's workers.
// `daemon_status` is the running daemon's, or nil: it knows the masters that a master function has
// named, and each master's clock.
[[nodiscard]] std::vector<MasterReport> examine(const config::Config& config,
                                                const Value& daemon_status,
                                                Duration patience = kDefaultPatience);

}  // namespace holdfast::doctor
