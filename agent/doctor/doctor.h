// Walks the way to each master as the daemon would, and says where it ends and why. It writes no
// file and takes no job; a master sees one sign-in for each of its addresses.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "agent/doctor/report.h"
#include "agent/link/options.h"

namespace holdfast::doctor {

inline constexpr Duration kDefaultPatience = 15s;

// Blocks; all masters are examined at once. `patience` is for each answer of a master's workers.
// `daemon_status` is the running daemon's, or nil: it knows each master's clock.
[[nodiscard]] std::vector<MasterReport> examine(link::Options options, const Value& daemon_status,
                                                Duration patience = kDefaultPatience);

// The same walk in a hurry, with no address remembered: does any master work? Blocks for up to
// `limit`. `tell` is called once, on any thread: with the key of the first master that works, as
// soon as it does, or else with what was found of each.
void find_any_master(link::Options options, Duration limit, Value autosign_grains,
                     const std::function<void(Result<std::string> master_pem)>& tell);

}  // namespace holdfast::doctor
