#pragma once

#include <string>

#include "base/file.h"

namespace holdfast {

// An O_PATH descriptor, or none with errno set. The path is opened one step at a time, and a link
// on the way that is neither root's nor ours gives ELOOP: whoever owns a directory above the path
// could else lead root to any other.
[[nodiscard]] UniqueFd open_trusted_path(const std::string& path);

}  // namespace holdfast
