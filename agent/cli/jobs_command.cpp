#include "agent/cli/commands.h"
#include "agent/cli/daemon_client.h"
#include "agent/cli/jobs_text.h"
#include "agent/cli/output.h"

namespace holdfast::cli {
namespace {

Value essence_of_jobs(const Value& answer) {
  Value essence = Value::list();
  for (const char* part : {"jobs", "ended"}) {
    for (const Value& job : answer[part].items()) {
      const Value& progress = job["progress"];
      essence.push(Value::list({job["jid"], job["reason"], job["long"], progress["number"],
                                progress["output_bytes"], progress["transfer"],
                                progress["waits_for_master"]}));
    }
  }
  return essence;
}

int list_jobs(const Arguments& arguments) {
  const auto format = [&arguments](const Value& answer) {
    return format_jobs(answer, arguments.has("all"));
  };
  if (arguments.has("watch")) watch_daemon(arguments, "jobs.list", essence_of_jobs, format);
  const Result<Value> answer = ask_daemon(arguments, "jobs.list");
  if (!answer) return fail_to_ask(arguments, answer.error());
  if (arguments.json) {
    print_json(*answer);
  } else {
    print(format(*answer));
  }
  return kExitOk;
}

}  // namespace

Command jobs_command() {
  return {
      .name = "jobs",
      .summary = "Show the jobs that run or wait here, how far they have come, and why they wait",
      .parameters = {{Parameter::Kind::kSwitch, "all",
                      "Also the last 100 that have ended since the daemon started"},
                     {Parameter::Kind::kSwitch, "watch",
                      "Go on until interrupted: redraw on a terminal, else print each change", "",
                      'w'}},
      .example = "holdfast jobs --all",
      .exit_codes = {{kExitOk, "they were shown"},
                     {kExitFailed, "the daemon did not answer"},
                     {kExitNoDaemon, "no daemon runs"}},
      .run = list_jobs};
}

}  // namespace holdfast::cli
