#pragma once

#include <string>
#include <vector>

namespace holdfast::io {

// Our environment as "NAME=value", less what the service manager says to the daemon alone.
[[nodiscard]] std::vector<std::string> child_environment();

}  // namespace holdfast::io
