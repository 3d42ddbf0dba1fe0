#include "agent/daemon/python_options.h"

#include "agent/config/layout.h"
#include "agent/jobs/native/plan.h"

namespace holdfast {

python::Options python_options(const config::Config& config, std::string log_level) {
  const config::Paths& paths = config.paths();
  const Value python = config.value("worker.python");
  // The environment and the command line have a say in these, so Python takes them as they are.
  Value salt_options = config.values();
  salt_options.set("conf_file", paths.main_file.string());
  salt_options.set("pidfile", paths.pidfile.string());
  if (paths.log_file.is_absolute()) salt_options.set("log_file", paths.log_file.string());
  return {
      .enabled = python.as_bool().value_or(true),
      .python = std::string(python.text().empty() ? config::layout_of(paths.config_dir).python
                                                  : python.text()),
      .config_dir = paths.config_dir,
      .state_dir = paths.state_dir,
      .results_dir = paths.state_dir / "results",
      .request_socket = paths.run_dir / "jobs.sock",
      .minion_id = config.id(),
      .log_level = std::move(log_level),
      .salt_options = std::move(salt_options),
      .own_grains = config.origin("grains").file.ends_with(".toml"),
      .ignore_files = config.restored(),
      .native_functions = jobs::native_function_names(),
      .timeouts = config.value("jobs.timeout"),
      .outage_wait = config.duration("jobs.outage_wait"),
      .idle_time = config.duration("worker.idle_time"),
      .start_timeout = config.duration("worker.start_timeout"),
      .hang_timeout = config.duration("worker.hang_timeout"),
      .grains_file =
          config::read_yaml_file(paths.main_file.parent_path() / "grains").value_or(Value()),
  };
}

}  // namespace holdfast
