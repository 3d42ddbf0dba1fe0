#include "agent/job_options.h"

#include <sys/resource.h>

#include <algorithm>

#include "agent/jobs/runner/order.h"
#include "base/file.h"
#include "base/log.h"

namespace holdfast {
namespace {

std::string find_runner() {
  const std::string installed =
      cat(program_directory(), "/../libexec/holdfast/", jobs::kRunnerName);
  const std::string beside = cat(program_directory(), '/', jobs::kRunnerName);
  return !path_exists(beside) && path_exists(installed) ? installed : beside;
}

// Without a limit of the user's, as many as leave the daemon its own descriptors, as in Salt.
size_t max_processes(int64_t configured) {
  if (configured > 0) return static_cast<size_t>(configured);
  constexpr rlim_t kReserved = 100;
  constexpr rlim_t kPerJob = 5;
  constexpr rlim_t kMost = 1000;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return std::clamp<rlim_t>((std::max(files.rlim_cur, kReserved) - kReserved) / kPerJob, 1, kMost);
}

Value configured_grains(const config::Config& config) {
  Result<Value> file = config::read_yaml_file(config.paths().main_file.parent_path() / "grains");
  if (!file) log::warning("ignoring the grains file: ", file.error().message);
  Value grains = file && file->as_map() != nullptr ? std::move(*file) : Value::map();
  const Value overrides = config.value("grains");
  for (const auto& [name, value] : overrides.entries()) {
    if (name.as_string() != nullptr) grains.set(name.text(), value);
  }
  return grains;
}

}  // namespace

jobs::Options job_options(const config::Config& config) {
  return {
      .id = config.id(),
      .state_dir = config.paths().state_dir,
      .cachedir = config.paths().cachedir,
      .runner = find_runner(),
      .salt = config.values(),
      .configured_grains = configured_grains(config),
      .ack_events = config.flag("job_ack_event"),
      .legacy_start_event = config.flag("enable_legacy_startup_events"),
      .start_event_grains = config.texts("start_event_grains"),
      .ping_interval = config.duration("ping_interval"),
      .max_processes = max_processes(config.integer("process_count_max")),
      .max_waiting = static_cast<size_t>(config.integer("jobs.max_waiting")),
      .max_output_bytes = config.integer("jobs.max_output_bytes"),
      .refresh_timeout = config.duration("jobs.refresh_timeout"),
  };
}

}  // namespace holdfast
