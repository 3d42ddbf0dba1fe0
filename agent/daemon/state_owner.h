// The state directory belongs to one minion id. What was stored under another is never run or sent.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace holdfast {

// The paths of all that is one minion's own there, and of what has been set aside.
[[nodiscard]] Result<std::vector<std::string>> state_files(const std::string& state_dir);

// For a start, before any store is open. Renames what belongs to another id, and logs that. Fails
// only if such state is there and cannot be moved.
[[nodiscard]] Result<> take_over_state(const std::string& state_dir, const std::string& id);

}  // namespace holdfast
