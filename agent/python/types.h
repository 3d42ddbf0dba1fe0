// What goes into the supervision of Salt's Python, and what comes out.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/python/protocol.h"
#include "base/result.h"
#include "base/time.h"
#include "base/value.h"

namespace holdfast::python {

struct Options {
  bool enabled = true;
  std::string python;  // Empty: that of salt-call, else the onedir package's.
  std::string script;  // Empty: found relative to the program.

  std::string config_dir;
  std::string state_dir;
  std::string results_dir;
  std::string request_socket;
  std::string minion_id;
  std::string log_level;      // Empty: as Salt's options say.
  Value salt_options;         // A map of those that the configuration sets.
  bool own_grains = false;    // The grains among them are from holdfast.toml.
  bool ignore_files = false;  // The config's files are not what is in force.

  std::vector<std::string> native_functions;  // Python says of each whether it may stay so.
  Value timeouts = Value::map();              // As in jobs::Options.

  Duration outage_wait = 1h;
  Duration idle_time = 60s;
  Duration start_timeout = 600s;
  Duration hang_timeout = 120s;
  // Python reads the `grains` file by itself. This tells a reload that it has changed.
  Value grains_file;

  bool operator==(const Options&) const = default;
};

struct Job {
  std::string group;
  std::string master;  // The one that asked.
  std::string key;     // Opaque, like the next. Its process asks for leave by them.
  std::string attempt;
  Value load;
  bool may_wait = false;
};

// What jobs need of Salt's Python. No answer comes inside a call. An error with the code EAGAIN
// says that the worker has died, and that the next may do better.
class Python {
 public:
  Python() = default;
  Python(const Python&) = delete;
  Python& operator=(const Python&) = delete;
  virtual ~Python() = default;

  // Calls back when the job has a process, which asks for leave by itself.
  virtual void run(Job job, std::function<void(Result<pid_t>)> on_forked) = 0;
  // Whether a job's target includes this minion.
  virtual void match(const std::string& group, Value load,
                     std::function<void(Result<bool>)> on_answer) = 0;
};

enum class WorkerState { kDisabled, kMissing, kIdle, kStarting, kRunning, kFailed };

// "idle"
[[nodiscard]] std::string_view name_of(WorkerState state);

struct Wait {
  std::string what;  // "the grain disks.disks"
  MonoTime since;
};

struct WorkerStatus {
  std::string group;
  WorkerState state = WorkerState::kIdle;
  std::string problem;  // What is wrong now, if anything.
  std::string python;
  std::string salt_version;
  std::string warning;
  std::optional<pid_t> pid;
  std::optional<Wait> wait;
  std::optional<WallTime> next_scheduled;
  uint64_t starts = 0;
  uint64_t failures = 0;
  std::string last_failure;
};

// The `workers` list of `holdfast status --json`.
[[nodiscard]] Value to_value(const std::vector<WorkerStatus>& workers);

}  // namespace holdfast::python
