// Files as they were before a change. Both functions block.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace holdfast::guard {

inline constexpr size_t kMostSavedFiles = 10'000;
inline constexpr size_t kMostSavedBytes = size_t{64} << 20U;

// Writes to `copy`, and syncs, what is at each absolute path: a file with its owner, mode and
// extended attributes; a directory with all that is in it; a link and what it leads to; or nothing.
// It fails for whatever could not be put back.
[[nodiscard]] Result<> save_files(const std::vector<std::string>& paths, const std::string& copy);

// Puts back as much as it can, synced, and leaves alone what has not changed. It may be repeated.
[[nodiscard]] Result<> restore_files(const std::string& copy);

}  // namespace holdfast::guard
