// Runs a program to its end. It blocks, so it is for commands and threads, never for a loop.
#pragma once

#include <string>
#include <vector>

#include "base/io/process.h"
#include "base/time.h"

namespace holdfast::io {

// Twice what systemd gives a service to stop.
inline constexpr Duration kProgramLimit = 3min;

struct Finished {
  ExitStatus status;
  std::string output;
  std::string errors;
};

// Fails if it cannot start, or is killed at the `limit`.
[[nodiscard]] Result<Finished> run_to_end(const std::vector<std::string>& command, Duration limit);

// Gives what it printed, or fails with that and its errors if its status is not 0.
[[nodiscard]] Result<std::string> run_program(const std::vector<std::string>& command,
                                              Duration limit = kProgramLimit);

}  // namespace holdfast::io
