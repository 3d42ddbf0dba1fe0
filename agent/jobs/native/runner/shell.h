#pragma once

#include <cstddef>
#include <string>

namespace holdfast::jobs {

enum class Capture { kMerged, kSeparate, kNothing };

struct ShellOutcome {
  std::string error;  // If not empty, why the job fails whatever the fields below say.
  int pid = 0;
  int retcode = 0;  // The exit status, or minus the signal.
  std::string out;
  std::string err;
};

// Runs `$SHELL -c command` in the home directory, as Salt's cmd module does, and waits for it and
// for whatever keeps its output open. Changes this process's working directory.
ShellOutcome run_in_shell(const std::string& command, Capture capture, size_t output_limit);

}  // namespace holdfast::jobs
