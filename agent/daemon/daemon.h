#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "agent/config/config.h"
#include "base/result.h"

namespace holdfast {

struct RunOptions {
  std::filesystem::path config_dir;
  std::optional<std::string> log_level{};  // Of standard error alone, so not among the overrides.
  config::Config::Settings overrides{};
  bool background = false;
};

// Runs the minion until it is told to stop. Returns only if it could not start, with the cause,
// which it has logged.
[[nodiscard]] Error run_daemon(const RunOptions& options);

}  // namespace holdfast
