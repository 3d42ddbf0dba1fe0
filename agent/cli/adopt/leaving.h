// What `adopt --revert` makes sure of: before holdfast stops, and after salt-minion has started.
#pragma once

#include <filesystem>

#include "agent/cli/adopt/adopt.h"
#include "agent/config/config.h"

namespace holdfast::adopt {

// Until the daemon has no job left, and masters have its results and events. Fails if a job or a
// result is left after `timeout`. With no daemon there is nothing to wait for.
[[nodiscard]] Result<> wait_for_delivery(const config::Paths& paths, Duration timeout,
                                         const Tell& tell);

// True once the salt-minion of that config is connected, and false if there is no way to ask it.
// Fails if it is not connected in time.
[[nodiscard]] Result<bool> wait_for_salt_minion(const std::filesystem::path& config_dir,
                                                Duration timeout);

}  // namespace holdfast::adopt
