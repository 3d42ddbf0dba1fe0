#include "agent/cli/commands.h"
#include "agent/cli/daemon_client.h"
#include "agent/cli/output.h"
#include "agent/cli/status_text.h"

namespace holdfast::cli {
namespace {

constexpr int kExitDropping = 4;
constexpr Duration kStatusLimit = 10s;

Value essence_of_status(const Value& status) {
  Value essence = Value::list({status["pid"]});
  for (const Value& master : status["masters"].items()) {
    for (const char* field : {"name", "state", "address", "reason", "sign_ins"}) {
      essence.push(master[field]);
    }
  }
  return essence;
}

int run_status(const Arguments& arguments) {
  if (arguments.has("watch")) watch_daemon(arguments, "status", essence_of_status, format_status);
  const Result<Value> status = ask_daemon(arguments, "status", {}, kStatusLimit);
  if (!status) return fail_to_ask(arguments, status.error());
  if (arguments.json) {
    print_json(*status);
  } else {
    print(format_status(*status));
  }
  if ((*status)["dropping_publishes"].truthy()) return kExitDropping;
  return (*status)["connected"].truthy() ? kExitOk : kExitFailed;
}

}  // namespace

Command status_command() {
  return {.name = "status",
          .summary = "Show the state of each master and why, and of jobs, spool and worker",
          .parameters = {{Parameter::Kind::kSwitch, "watch",
                          "Go on until interrupted: redraw on a terminal, else print each change",
                          "", 'w'}},
          .example = "holdfast status --json | jq -r '.masters[].state'",
          .exit_codes = {{kExitOk, "a master is connected"},
                         {kExitFailed, "none is, or the daemon does not answer"},
                         {kExitNoDaemon, "no daemon runs"},
                         {kExitDropping, "a master is connected, but its jobs are dropped"}},
          .run = run_status};
}

}  // namespace holdfast::cli
