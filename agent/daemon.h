#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace holdfast {

struct RunOptions {
  std::filesystem::path config_dir;
  std::optional<std::string> log_level;
};

// Runs the minion until it is told to stop. Returns only if it could not start, with the exit code.
int run_daemon(const RunOptions& options);

}  // namespace holdfast
