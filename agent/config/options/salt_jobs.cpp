#include "agent/config/option.h"

namespace holdfast::config {

namespace {

Option job_guard(std::string_view key, Type type, std::string_view help) {
  return {.key = key, .type = type, .fallback = "", .help = help, .guard = true};
}

}  // namespace

Options salt_job_options() {
  return {
      {"grains", Type::kMap, "", "Grains that override the detected ones."},
      {"job_ack_event", Type::kFlag, "False", "Send `salt/job/<jid>/ack/<id>` for every job."},
      {"process_count_max", Type::kInteger, "-1",
       "The most jobs that run at once. -1 allows as many as the limit on open files does, up to "
       "1,000.",
       -1},
      {"enable_legacy_startup_events", Type::kFlag, "True",
       "Send `minion_start` as well as `salt/minion/<id>/start`."},
      {"start_event_grains", Type::kTextList, "", "Grains to send with the start event."},
      job_guard("disable_modules", Type::kTextList, "Modules and functions that may not run."),
      job_guard("whitelist_modules", Type::kTextList, "The only modules that may run."),
      job_guard("disable_returners", Type::kTextList, "Returners that may not run."),
      job_guard("cmd_blacklist_glob", Type::kTextList, "Commands that `cmd` may not run."),
      job_guard("cmd_whitelist_glob", Type::kTextList, "The only commands that `cmd` may run."),
      job_guard("sudo_user", Type::kText, "Run jobs as this user, through `sudo` and `salt-call`."),
  };
}

}  // namespace holdfast::config
