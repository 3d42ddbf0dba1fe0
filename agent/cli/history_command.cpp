#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>

#include "agent/cli/commands.h"
#include "agent/cli/daemon_client.h"
#include "agent/cli/output.h"
#include "agent/cli/status_text.h"
#include "agent/config/config.h"
#include "agent/operator/control/control.h"
#include "agent/operator/monitor/recorder.h"

namespace holdfast::cli {
namespace {

constexpr size_t kOutagesShown = 20;

Result<Value> fetch_history(const Arguments& arguments) {
  Result<Value> report = ask_daemon(arguments, "history");
  if (report || !control::means_no_daemon(report.error())) return report;
  const config::Paths paths = config::Config::locate(arguments.config_dir);
  auto history = monitor::load_history(monitor::history_path(paths.state_dir));
  if (!history) return pass_on(history);
  return history->report(monitor::moment_now());
}

std::string local_time_in_words(const Value& unix_seconds) {
  const auto time = static_cast<std::time_t>(unix_seconds.as_double().value_or(0));
  std::tm parts{};
  std::array<char, 64> text{};
  if (localtime_r(&time, &parts) == nullptr) return "-";
  return {text.data(), std::strftime(text.data(), text.size(), "%F %T", &parts)};
}

std::string word_or_dash(const Value& word) { return word.truthy() ? cat(word.text()) : "-"; }

std::string outages_table(const Value::List& outages, size_t most) {
  if (outages.empty()) return "No outage is on record.\n";
  const size_t first = outages.size() - std::min(most, outages.size());
  std::vector<Row> rows;
  for (size_t i = first; i < outages.size(); ++i) {
    const Value& outage = outages[i];
    rows.push_back({local_time_in_words(outage["began"]), seconds_in_words(outage["seconds"]),
                    word_or_dash(outage["master"]), word_or_dash(outage["reason"]),
                    outage["ongoing"].truthy() ? Cell("(ongoing)", Colour::kRed)
                                               : Cell(word_or_dash(outage["ended_by"])),
                    cat(outage["detail"].text())});
  }
  return format_table({"BEGAN", "LENGTH", "MASTER", "CAUSE", "ENDED BY", "DETAIL"}, rows) +
         (first == 0 ? "" : cat('(', first, " earlier ones: see --all)\n"));
}

std::string availability_table(const Value& report) {
  std::vector<Row> rows;
  for (const Value& master : report["masters"].items()) {
    const auto share = master["availability"].as_double();
    // Rounded down, so that only a master that was never lost shows 100%.
    rows.push_back({cat(master["name"].text()),
                    share ? cat(std::floor(*share * 100'000) / 1000, '%') : "-",
                    seconds_in_words(master["connected_seconds"]),
                    seconds_in_words(master["outage_seconds"]), master["outages"].describe()});
  }
  if (rows.empty()) return "";
  return cat("\nIn the last ", report["days"].describe(), " days:\n",
             format_table({"MASTER", "AVAILABILITY", "CONNECTED", "LOST", "OUTAGES"}, rows));
}

int run_history(const Arguments& arguments) {
  const Result<Value> report = fetch_history(arguments);
  if (!report) return report_failure(arguments, report.error().message);
  if (arguments.json) {
    print_json(*report);
    return kExitOk;
  }
  const Value::List& outages = (*report)["outages"].items();
  print(outages_table(outages, arguments.has("all") ? outages.size() : kOutagesShown) +
        availability_table(*report));
  return kExitOk;
}

}  // namespace

Command history_command() {
  return {.name = "history",
          .summary = "Show past outages with cause and length, and each master's availability",
          .parameters = {{Parameter::Kind::kSwitch, "all",
                          "Print every outage on record, as --json does, not only the last 20"}},
          .example = "holdfast history --all",
          .exit_codes = {{kExitOk, "it was printed, whether or not a daemon runs"},
                         {kExitFailed, "the history cannot be read"}},
          .run = run_history};
}

}  // namespace holdfast::cli
