// Which files are hooks, and which may be run.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace holdfast::hooks {

// The executable files of a directory, as paths in name order, without hidden files and those that
// editors and package managers leave behind. A missing directory has none.
[[nodiscard]] Result<std::vector<std::string>> list_hooks(const std::string& directory);

// Fails if anyone but root and our own user could change what the absolute path leads to.
[[nodiscard]] Result<> check_hook_is_ours(const std::string& path);

}  // namespace holdfast::hooks
