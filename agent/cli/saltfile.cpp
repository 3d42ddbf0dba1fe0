#include "agent/cli/saltfile.h"

#include <array>
#include <utility>

#include "agent/config/config.h"
#include "base/file.h"

namespace holdfast::cli {
namespace {

// The key in a Saltfile, and its flag.
constexpr auto kSaltfileKeys = std::to_array<std::pair<const char*, const char*>>({
    {"config_dir", "config-dir"},
    {"log_file", "log-file"},
    {"log_level", "log-level"},
    {"log_level_logfile", "log-file-level"},
    {"pidfile", "pid-file"},
    {"user", "user"},
});

std::string find_saltfile(const Arguments& arguments) {
  std::string named = arguments.text("saltfile").value_or(variable("SALT_SALTFILE"));
  if (!named.empty() || !arguments.as_salt_minion) return named;
  for (const std::string& path : {std::string("Saltfile"), expand_home("~/.salt/Saltfile")}) {
    if (path_exists(path)) return path;
  }
  return "";
}

}  // namespace

Result<Arguments> with_saltfile(Arguments arguments) {
  const std::string path = find_saltfile(arguments);
  if (path.empty()) return arguments;
  if (!path_exists(path)) return fail("the Saltfile ", path, " does not exist");
  const Result<Value> sections = config::read_yaml_file(path);
  if (!sections) return pass_on(sections);
  const Value& section = (*sections)["salt-minion"];
  if (!section.is_nil() && !section.is_map()) {
    return fail(path, ": salt-minion: expected a map, not ", section.describe());
  }
  for (const auto& [key, flag] : kSaltfileKeys) {
    const Value& value = section[key];
    if (value.is_nil() || arguments.has(flag)) continue;
    if (value.text().empty())
      return fail(path, ": ", key, ": expected text, not ", value.describe());
    arguments.given[flag] = {std::string(value.text())};
  }
  if (section["daemon"].truthy()) arguments.given["daemon"] = {};
  if (const auto directory = arguments.text("config-dir")) {
    arguments.config_dir = expand_home(*directory);
  }
  return arguments;
}

}  // namespace holdfast::cli
