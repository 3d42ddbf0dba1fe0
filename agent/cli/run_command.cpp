#include "agent/cli/commands.h"
#include "agent/cli/output.h"
#include "agent/daemon.h"
#include "base/log.h"

namespace holdfast::cli {
namespace {

int run_in_foreground(const Arguments& arguments) {
  RunOptions options;
  options.config_dir = arguments.config_dir;
  if (const auto name = arguments.text("log-level")) {
    if (!log::parse_level(*name)) {
      return report_failure(
          arguments,
          cat("'", *name,
              "' is no log level; use quiet, critical, error, warning, info, debug or trace"),
          kExitUsage);
    }
    options.log_level = name;
  }
  const Error refusal = run_daemon(options);
  return arguments.json ? report_failure(arguments, refusal.message) : kExitFailed;
}

}  // namespace

Command run_command() {
  return {.name = "run",
          .summary = "Run the minion in the foreground, logging to standard error",
          .parameters = {{Parameter::Kind::kValue, "log-level",
                          "Overrides log_level: error, warning, info, debug and Salt's others",
                          "LEVEL", 'l'}},
          .example = "holdfast run -c /etc/salt -l info",
          .exit_codes = {{kExitOk, "it was stopped by SIGTERM or SIGINT"},
                         {kExitFailed, "it could not start, or master_tries ran out"}},
          .run = run_in_foreground};
}

}  // namespace holdfast::cli
