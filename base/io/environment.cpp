#include "base/io/environment.h"

#include <unistd.h>

#include <string_view>

namespace holdfast::io {

std::vector<std::string> child_environment() {
  std::vector<std::string> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with("NOTIFY_SOCKET=") || text.starts_with("WATCHDOG_")) continue;
    environment.emplace_back(text);
  }
  return environment;
}

}  // namespace holdfast::io
