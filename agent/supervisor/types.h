// What goes into the supervision of Salt's Python, and what comes out.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "base/value.h"

namespace holdfast::supervisor {

struct Options {
  bool enabled = true;
  std::string python;  // Empty: that of salt-call, else the onedir package's.
  std::string script;  // Empty: found relative to the program.

  std::string config_dir;
  std::string state_dir;
  std::string results_dir;
  std::string request_socket;
  std::string minion_id;
  std::string log_level;    // Empty: as Salt's options say.
  Value salt_options;       // A map of those that the configuration sets.
  bool own_grains = false;  // The grains among them are from holdfast.toml.

  Duration idle_time = 60s;
  Duration start_timeout = 120s;
  Duration hang_timeout = 120s;
  // Python reads the `grains` file by itself. This tells a reload that it has changed.
  Value grains_file;

  bool operator==(const Options&) const = default;
};

// What Salt last reported for one group of masters.
struct Snapshot {
  // False until a master has given one. The pillar then holds at most a remembered blackout.
  bool has_pillar = false;
  Value grains;
  Value pillar;
  std::vector<std::string> environment;  // "NAME=value"
  // For each native function, whether Salt would run its own in the plain way.
  std::map<std::string, bool> verdicts;
  bool native_matching = false;
  // Both as holdfast_worker/wanted.py describes them.
  Value beacons;
  Value engines;
  Value report;  // The other entries of the Python side's description.
};

struct Job {
  std::string group;
  std::string master;  // The one that asked.
  std::string key;     // Opaque; comes back in the result file.
  Value load;
};

enum class WorkerState { kDisabled, kMissing, kIdle, kStarting, kRunning, kFailed };

// "idle"
[[nodiscard]] std::string_view name_of(WorkerState state);

struct WorkerStatus {
  std::string group;
  WorkerState state = WorkerState::kIdle;
  std::string problem;  // What is wrong now, if anything.
  std::string python;
  std::string salt_version;
  std::string warning;
  std::optional<pid_t> pid;
  std::optional<WallTime> next_scheduled;
  uint64_t starts = 0;
  uint64_t failures = 0;
  std::string last_failure;
};

// The `workers` list of `holdfast status --json`.
[[nodiscard]] Value to_value(const std::vector<WorkerStatus>& workers);

[[nodiscard]] Snapshot snapshot_from(Value report);

}  // namespace holdfast::supervisor
