#include <unistd.h>

#include <thread>
#include <utility>

#include "agent/cli/commands.h"
#include "agent/cli/daemon_client.h"
#include "agent/cli/output.h"
#include "agent/cli/status_text.h"

namespace holdfast::cli {
namespace {

constexpr int kExitDropping = 4;
constexpr Duration kStatusLimit = 10s;
constexpr Duration kWatchPeriod = 500ms;

// What must differ for a watch that is not on a terminal to print again.
Value essence_of(const Result<Value>& status) {
  if (!status) return status.error().message;
  Value essence = Value::list({(*status)["pid"]});
  for (const Value& master : (*status)["masters"].items()) {
    for (const char* field : {"name", "state", "address", "reason", "sign_ins"}) {
      essence.push(master[field]);
    }
  }
  return essence;
}

[[noreturn]] void watch_status(const Arguments& arguments) {
  const bool redraw = !arguments.json && isatty(STDOUT_FILENO) == 1;
  for (Value shown;; std::this_thread::sleep_for(kWatchPeriod)) {
    const Result<Value> status = ask_daemon(arguments, "status", {}, kStatusLimit);
    const Value essence = essence_of(status);
    if (std::exchange(shown, essence) == essence && !redraw) continue;
    if (arguments.json) {
      print_json(status ? *status : Value::map({{"error", status.error().message}}), true);
      continue;
    }
    const std::string text =
        status ? format_status(*status) : paint(status.error().message, Colour::kRed) + '\n';
    print(redraw ? "\033[H\033[J" + text : text + '\n');
  }
}

int run_status(const Arguments& arguments) {
  if (arguments.has("watch")) watch_status(arguments);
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
