// One line a message, safe from any thread: log::info("connected to ", name, " in ", ms, " ms").
// Control characters are escaped, so text from a peer cannot forge a line.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/text.h"

namespace holdfast::log {

enum class Level { kTrace, kDebug, kInfo, kWarning, kError, kCritical, kQuiet };

// Takes Salt's names, "all", "garbage" and "profile" among them.
[[nodiscard]] std::optional<Level> parse_level(std::string_view name);

struct Options {
  Level stderr_level = Level::kWarning;
  std::string file;  // empty for none; "file:///dev/log" for syslog
  Level file_level = Level::kWarning;
};

// May be called again. If the file cannot be opened, the rest still takes effect. The file is
// opened anew whenever it has been renamed or removed, which is all that logrotate needs.
[[nodiscard]] Result<> configure(const Options& options);

[[nodiscard]] bool enabled(Level level);
void write(Level level, std::string_view message);

template <typename... Parts>
void at(Level level, const Parts&... parts) {
  if (enabled(level)) write(level, cat(parts...));
}
template <typename... Parts>
void debug(const Parts&... parts) {
  at(Level::kDebug, parts...);
}
template <typename... Parts>
void info(const Parts&... parts) {
  at(Level::kInfo, parts...);
}
template <typename... Parts>
void warning(const Parts&... parts) {
  at(Level::kWarning, parts...);
}
template <typename... Parts>
void error(const Parts&... parts) {
  at(Level::kError, parts...);
}

}  // namespace holdfast::log
