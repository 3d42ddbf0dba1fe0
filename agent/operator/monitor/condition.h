// What a minion tells its masters of itself, for `salt-run holdfast.minions`. Pure.
#pragma once

#include "base/value.h"

namespace holdfast::monitor {

// From the data of `holdfast status`: `salt_version`, `results_waiting`, and `problems` in words by
// their names. Each change of it is an event, so it holds nothing that changes by itself.
[[nodiscard]] Value condition_of(const Value& status);

// From the data of `holdfast history`: "shutdown", "crash" or "crash_loop"; nil for a first run.
[[nodiscard]] Value end_of_last_run(const Value& history);

// Of one of the `trials` in that data. packaging/scripts/upgrade gives an upgrade's its id.
[[nodiscard]] bool is_of_an_upgrade(const Value& trial);

}  // namespace holdfast::monitor
