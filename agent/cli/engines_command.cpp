#include "agent/cli/commands.h"
#include "agent/cli/daemon_client.h"
#include "agent/cli/output.h"

namespace holdfast::cli {
namespace {

Row resident_row(const char* kind, const Value& resident) {
  const std::string state(resident["state"].text());
  const Colour colour = state == "running"  ? Colour::kGreen
                        : state == "failed" ? Colour::kRed
                                            : Colour::kYellow;
  const auto memory = resident["memory_bytes"].as_uint();
  const auto cpu = resident["cpu_seconds"].as_double();
  return {std::string(resident["name"].text()),
          kind,
          {state, colour},
          age_in_words(from_seconds(resident["state_seconds"].as_double().value_or(0))),
          resident["pid"].is_nil() ? "-" : resident["pid"].describe(),
          memory ? size_in_words(*memory) : "-",
          cpu ? age_in_words(from_seconds(*cpu)) : "-",
          resident["restarts"].describe(),
          std::string(resident["source"].text()),
          std::string(resident["last_failure"].text())};
}

int list_engines(const Arguments& arguments) {
  const Result<Value> answer = ask_daemon(arguments, "engines.list");
  if (!answer) return fail_to_ask(arguments, answer.error());
  std::vector<Row> rows;
  for (const Value& engine : (*answer)["engines"].items())
    rows.push_back(resident_row("engine", engine));
  for (const Value& beacon : (*answer)["beacons"].items())
    rows.push_back(resident_row("beacon", beacon));
  if (arguments.json) {
    print_json(*answer);
  } else if (rows.empty()) {
    print("No engines or beacons.\n");
  } else {
    print(format_table({"NAME", "KIND", "STATE", "FOR", "PID", "MEMORY", "CPU", "RESTARTS", "FROM",
                        "LAST FAILURE"},
                       rows));
  }
  return kExitOk;
}

}  // namespace

Command engines_command() {
  return {
      .name = "engines",
      .summary = "Show each engine and beacon with its state, pid, memory, CPU time and restarts",
      .example = "holdfast engines --json",
      .exit_codes = {{kExitOk, "they were shown"},
                     {kExitFailed, "the daemon did not answer"},
                     {kExitNoDaemon, "no daemon runs"}},
      .run = list_engines,
  };
}

}  // namespace holdfast::cli
