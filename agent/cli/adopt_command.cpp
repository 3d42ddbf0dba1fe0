#include "agent/cli/adopt/adopt.h"
#include "agent/cli/commands.h"
#include "agent/cli/output.h"

namespace holdfast::cli {
namespace {

constexpr int kExitRolledBack = 4;
constexpr int kExitStranded = 5;

int exit_code_of(adopt::Ending ending) {
  if (ending == adopt::Ending::kRefused) return kExitFailed;
  if (ending == adopt::Ending::kRolledBack) return kExitRolledBack;
  return ending == adopt::Ending::kStranded ? kExitStranded : kExitOk;
}

int run_adopt(const Arguments& arguments) {
  const auto timeout = parse_integer(arguments.text("timeout").value_or("60"));
  if (!timeout || *timeout < 1 || *timeout > 3600) {
    return report_failure(arguments, "--timeout takes whole seconds, 1 to 3600", kExitUsage);
  }
  if (arguments.has("force") && !arguments.has("revert"))
    return report_failure(arguments, "--force goes with --revert", kExitUsage);
  Value steps = Value::list();
  const auto tell = [&](const std::string& step) {
    steps.push(step);
    if (!arguments.json) print(paint(step) + '\n');
  };
  const adopt::Outcome outcome =
      adopt::run({.config_dir = arguments.config_dir,
                  .config_dir_was_named = named_directory(arguments).has_value(),
                  .revert = arguments.has("revert"),
                  .dry_run = arguments.has("dry-run"),
                  .force = arguments.has("force"),
                  .from_job = arguments.has("from-job"),
                  .watch = arguments.has("watch"),
                  .timeout = std::chrono::seconds(*timeout)},
                 tell);
  const int code = exit_code_of(outcome.ending);
  if (arguments.json) {
    print_json(Value::map({{"ok", code == kExitOk},
                           {"result", adopt::name_of(outcome.ending)},
                           {"message", outcome.message},
                           {"steps", steps}}));
    return code;
  }
  if (code != kExitOk) return report_failure(arguments, outcome.message, code);
  print(cat(paint("ok:", Colour::kGreen), ' ', paint(outcome.message), '\n'));
  return code;
}

}  // namespace

Command adopt_command() {
  using Kind = Parameter::Kind;
  return {
      .name = "adopt",
      .summary = "Switch this machine from salt-minion, and back by itself if no master answers",
      .parameters =
          {{Kind::kSwitch, "dry-run", "Check, and say what would be done"},
           {Kind::kSwitch, "revert", "Switch back to salt-minion"},
           {Kind::kSwitch, "force",
            "With --revert: even if results are unsent, or salt-minion reaches no master"},
           {Kind::kValue, "timeout", "How long to wait for a master (60)", "SECONDS"},
           {Kind::kSwitch, "from-job",
            "Set by adopt itself, in the unit that carries on after a Salt job"},
           {Kind::kSwitch, "watch",
            "Set by adopt itself, in the unit that waits for the first publish"}},
      .example = "salt 'web*' cmd.run 'holdfast adopt'",
      .exit_codes = {{kExitOk, "it is done, would be done, or inside a job has been handed over"},
                     {kExitFailed, "a check failed, and nothing was changed"},
                     {kExitRolledBack, "the switch failed, and the former minion is back"},
                     {kExitStranded, "the switch failed, and so did the way back"}},
      .run = run_adopt};
}

}  // namespace holdfast::cli
