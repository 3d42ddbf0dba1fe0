// The trials of one watcher, in one file of a directory that is the watcher's alone. It blocks.
#pragma once

#include <string>
#include <vector>

#include "agent/trial/trial.h"
#include "base/result.h"

namespace holdfast::trial {

inline constexpr int kStoreVersion = 1;

// None if there is no file. The error's code is ENOTSUP for a newer format, EBADMSG for damage.
[[nodiscard]] Result<std::vector<Trial>> read_trials(const std::string& directory);
// For the watcher: also makes the directory, and sets a damaged file aside.
[[nodiscard]] Result<std::vector<Trial>> open_trials(const std::string& directory);
// Synced, and all or nothing.
[[nodiscard]] Result<> write_trials(const std::string& directory, std::vector<Trial> trials);

}  // namespace holdfast::trial
