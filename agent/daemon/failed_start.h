// Leaves the cause of a start that failed where an operator will look for it.
#pragma once

#include <string>

#include "agent/config/config.h"

namespace holdfast {

// Adds it to the history, if this minion has one. Call it under the daemon's lock, and last: the
// process may be another user's afterwards.
void record_failed_start(const config::Paths& paths, const std::string& cause);

}  // namespace holdfast
