#include "agent/daemon/job_options.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "agent/jobs/native/runner/order.h"
#include "agent/minion/basic_grains.h"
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

// The machine's, or less where a control group says so.
size_t memory_bytes() {
  auto bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<size_t>(getpagesize());
  const auto lower_to = [&bytes](const std::string& file) {
    const auto limit = parse_integer(trim(read_file(file, 64).value_or("")));
    if (limit && *limit > 0) bytes = std::min(bytes, static_cast<size_t>(*limit));
  };
  lower_to("/sys/fs/cgroup/memory/memory.limit_in_bytes");
  const std::string groups = read_file("/proc/self/cgroup", 1 << 16).value_or("");
  for (const std::string_view line : split(groups, "\n")) {
    if (!line.starts_with("0::")) continue;
    std::string directory = "/sys/fs/cgroup";
    for (const std::string_view name : split(line.substr(3), "/")) {
      directory += cat(name, '/');
      lower_to(directory + "memory.max");
    }
  }
  return bytes;
}

// A state run takes some 32 MiB of its own, and Python's jobs may have half of the memory.
size_t max_python_processes(int64_t configured) {
  if (configured > 0) return static_cast<size_t>(configured);
  return std::max<size_t>(memory_bytes() / (size_t{64} << 20U), 4);
}

// One result may be read while another is sent, and a spool that is not durable holds it again.
// Values count too, for the few cases in which a large map has to be unpacked.
wire::Limits result_limits() {
  rlimit address_space{};
  getrlimit(RLIMIT_AS, &address_space);
  const size_t memory = std::min<size_t>(memory_bytes(), address_space.rlim_cur);
  wire::Limits limits;
  limits.max_bytes = std::min(limits.max_bytes, memory / 8);
  limits.max_values = std::min(limits.max_values, memory / 400);
  return limits;
}

Value configured_grains(const config::Config& config) {
  Result<Value> file = config::read_yaml_file(config.paths().main_file.parent_path() / "grains");
  if (!file) log::warning("ignoring the grains file: ", file.error().message);
  Value grains = file && file->is_map() ? std::move(*file) : Value::map();
  const Value overrides = config.value("grains");
  for (const auto& [name, value] : overrides.entries()) {
    if (name.is_string()) grains.set(name.text(), value);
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
      .pid_file = config.paths().pidfile,
      .salt = config.values(),
      .ack_events = config.flag("job_ack_event"),
      .legacy_start_event = config.flag("enable_legacy_startup_events"),
      .start_event_grains = config.texts("start_event_grains"),
      .ping_interval = config.duration("ping_interval"),
      .limits = {.max_processes = max_processes(config.integer("process_count_max")),
                 .max_python_processes = max_python_processes(config.integer("process_count_max")),
                 .max_waiting = static_cast<size_t>(config.integer("jobs.max_waiting")),
                 .max_waiting_bytes =
                     static_cast<size_t>(config.integer("jobs.max_waiting_bytes"))},
      .result_limits = result_limits(),
      .max_output_bytes = config.integer("jobs.max_output_bytes"),
      .timeouts = config.value("jobs.timeout"),
      .long_after = config.duration("jobs.long_after"),
  };
}

minion::Options minion_options(const config::Config& config) {
  return {.id = config.id(),
          .state_dir = config.paths().state_dir,
          .salt = config.values(),
          .basic_grains = minion::collect_basic_grains(),
          .configured_grains = configured_grains(config),
          .refresh_timeout = config.duration("jobs.refresh_timeout")};
}

}  // namespace holdfast
