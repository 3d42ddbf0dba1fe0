#include "agent/cli/commands.h"
#include "agent/cli/daemon_client.h"
#include "agent/cli/output.h"

namespace holdfast::cli {
namespace {

Row job_row(const Value& job) {
  const std::string state(job["state"].text());
  const Colour colour = state == "running" || state == "finished" ? Colour::kGreen
                        : state == "lost" || state == "not run"   ? Colour::kRed
                                                                  : Colour::kYellow;
  return {std::string(job["jid"].text()),
          job["fun"].is_string() ? std::string(job["fun"].text()) : job["fun"].describe(),
          {state, colour},
          age_in_words(from_seconds(job["age_seconds"].as_double().value_or(0))),
          job["pid"].is_nil() ? "-" : job["pid"].describe(),
          cat(job["reason"].text(), ": ", job["detail"].text())};
}

int list_jobs(const Arguments& arguments) {
  const Result<Value> answer = ask_daemon(arguments, "jobs.list");
  if (!answer) return fail_to_ask(arguments, answer.error());
  if (arguments.json) {
    print_json(*answer);
    return kExitOk;
  }
  std::vector<Row> rows;
  if (arguments.has("all")) {
    for (const Value& job : (*answer)["ended"].items()) rows.push_back(job_row(job));
  }
  for (const Value& job : (*answer)["jobs"].items()) rows.push_back(job_row(job));
  print(rows.empty() ? "No job runs or waits.\n"
                     : format_table({"JID", "FUNCTION", "STATE", "AGE", "PID", "WHY"}, rows));
  return kExitOk;
}

}  // namespace

Command jobs_command() {
  return {.name = "jobs",
          .summary = "Show the masters' jobs that run or wait here, and why",
          .parameters = {{Parameter::Kind::kSwitch, "all",
                          "Also the last 100 that have ended since the daemon started"}},
          .example = "holdfast jobs --all",
          .exit_codes = {{kExitOk, "they were shown"},
                         {kExitFailed, "the daemon did not answer"},
                         {kExitNoDaemon, "no daemon runs"}},
          .run = list_jobs};
}

}  // namespace holdfast::cli
