// The masters' part of the status, as data and as one line.
#pragma once

#include <string>
#include <vector>

#include "agent/api/masters.h"
#include "base/value.h"

namespace holdfast::monitor {

// A suspect master has not been left: no disconnect has fired, and jobs may still come from it.
[[nodiscard]] bool is_connected(const api::MasterStatus& master);
[[nodiscard]] bool is_dropping(const api::MasterStatus& master);
[[nodiscard]] bool is_fault(Reason reason);
[[nodiscard]] bool every_group_is_connected(const std::vector<api::MasterStatus>& masters);

// To the millisecond.
[[nodiscard]] double rounded_seconds(Duration duration);

// The `masters` list of `holdfast status --json`.
[[nodiscard]] Value to_value(const std::vector<api::MasterStatus>& masters);

// "Connected to a (10.0.0.1); not connected to b (key_pending)"
[[nodiscard]] std::string status_line(const std::vector<api::MasterStatus>& masters);

}  // namespace holdfast::monitor
