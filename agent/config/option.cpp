#include "agent/config/option.h"

#include <algorithm>

namespace holdfast::config {

const std::vector<Area>& areas() {
  static const std::vector<Area> kAreas = {
      {"Masters", master_options()},
      {"Retries and timeouts", retry_options()},
      {"Network", network_options()},
      {"Trust", trust_options()},
      {"Identity, files and logging", process_options()},
      {"Running functions", salt_job_options()},
      {"Probes", link_options()},
      {"Jobs", jobs_options()},
      {"Spool", spool_options()},
      {"Python worker", worker_options()},
      {"Changes on trial", trial_options()},
      {"Hooks", hooks_options()},
      {"Metrics", metrics_options()},
  };
  return kAreas;
}

const Option* find_option(std::string_view key) {
  for (const Area& area : areas()) {
    const auto found = std::ranges::find(area.options, key, &Option::key);
    if (found != area.options.end()) return &*found;
  }
  return nullptr;
}

bool is_own_table(std::string_view name) {
  for (const Area& area : areas()) {
    for (const Option& option : area.options) {
      const std::size_t dot = option.key.find('.');
      if (dot != std::string_view::npos && option.key.substr(0, dot) == name) return true;
    }
  }
  return false;
}

bool is_own_option(std::string_view key) {
  return key.find('.') != std::string_view::npos && find_option(key) != nullptr;
}

bool is_strict(std::string_view key) {
  const Option* option = find_option(key);
  return option != nullptr && (option->guard || option->essential || is_own_option(key));
}

}  // namespace holdfast::config
