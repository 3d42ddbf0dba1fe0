#include "agent/cli/commands.h"
#include "agent/cli/daemon_client.h"
#include "agent/cli/output.h"

namespace holdfast::cli {
namespace {

int run_reload(const Arguments& arguments) {
  const Result<Value> reloaded = ask_daemon(arguments, "reload");
  if (!reloaded) return fail_to_ask(arguments, reloaded.error());
  const bool skip = arguments.has("no-trial");
  const Result<Value> after = ask_daemon(arguments, skip ? "trial.skip" : "status");
  if (skip && !after) return fail_to_ask(arguments, after.error());
  const std::string_view state = after ? (*after)["connection_settings"]["state"].text() : "";
  const bool on_trial = !state.empty() && state != "in_force";
  if (arguments.json) {
    print_json(
        Value::map({{"ok", true}, {"on_trial", on_trial}, {"warnings", (*reloaded)["warnings"]}}));
    return kExitOk;
  }
  for (const Value& warning : (*reloaded)["warnings"].items()) {
    print(cat(paint("warning:", Colour::kYellow), ' ', paint(warning.text()), '\n'));
  }
  print(paint("ok:", Colour::kGreen) + " the config is reloaded\n");
  if (on_trial)
    print("A job has changed how holdfast connects, which is on trial: see holdfast status\n");
  return kExitOk;
}

}  // namespace

Command reload_command() {
  return {.name = "reload",
          .summary = "Apply the config without a restart, as SIGHUP does, and say how that went",
          .parameters = {{Parameter::Kind::kSwitch, "no-trial",
                          "Put a job's change of how it connects in force at once"}},
          .example = "holdfast reload",
          .exit_codes = {{kExitOk, "the new config is in use"},
                         {kExitFailed, "it is refused, and the old one stays"},
                         {kExitNoDaemon, "no daemon runs"}},
          .run = run_reload};
}

}  // namespace holdfast::cli
