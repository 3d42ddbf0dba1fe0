#include "agent/cli/commands.h"
#include "agent/cli/daemon_client.h"
#include "agent/cli/output.h"

namespace holdfast::cli {
namespace {

Row engine_row(const char* kind, const Value& entry) {
  const std::string state(entry["state"].text());
  const Colour colour = state == "running"  ? Colour::kGreen
                        : state == "failed" ? Colour::kRed
                                            : Colour::kYellow;
  const auto memory = entry["memory_bytes"].as_uint();
  const auto cpu = entry["cpu_seconds"].as_double();
  return {std::string(entry["name"].text()),
          kind,
          {state, colour},
          age_in_words(from_seconds(entry["state_seconds"].as_double().value_or(0))),
          entry["pid"].is_nil() ? "-" : entry["pid"].describe(),
          memory ? size_in_words(*memory) : "-",
          cpu ? age_in_words(from_seconds(*cpu)) : "-",
          entry["restarts"].describe(),
          std::string(entry["source"].text()),
          std::string(entry["last_failure"].text())};
}

int list_engines(const Arguments& arguments) {
  const Result<Value> answer = ask_daemon(arguments, "engines.list");
  if (!answer) return fail_to_ask(arguments, answer.error());
  std::vector<Row> rows;
  for (const Value& engine : (*answer)["engines"].items())
    rows.push_back(engine_row("engine", engine));
  for (const Value& beacon : (*answer)["beacons"].items())
    rows.push_back(engine_row("beacon", beacon));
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
