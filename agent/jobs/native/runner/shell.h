#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace holdfast::jobs {

enum class Capture { kMerged, kSeparate, kNothing };

// See Order.
struct ShellOrder {
  std::string command;
  Capture capture = Capture::kMerged;
  size_t output_limit = 0;
  int64_t timeout_ms = 0;
  std::string pid_file;
  int64_t oom_kills = 0;
};

struct ShellOutcome {
  std::string error;  // If not empty, why the job fails whatever the fields below say.
  bool timed_out = false;
  int pid = 0;
  int retcode = 0;  // The exit status, or minus the signal.
  std::string out;
  std::string err;
  // For the log: the start of output that is not captured, and the streams that were not UTF-8.
  std::string excerpt;
  std::vector<std::string> undecodable;
};

// Runs `$SHELL -c command` in the home directory, as Salt's cmd module does, and waits for it and
// for whatever keeps its output open. Changes this process's working directory.
ShellOutcome run_in_shell(const ShellOrder& order);

}  // namespace holdfast::jobs
