#include <algorithm>
#include <utility>

#include "agent/cli/commands.h"
#include "agent/cli/daemon_client.h"
#include "agent/cli/output.h"
#include "agent/cli/status_text.h"
#include "agent/config/last_good.h"
#include "agent/daemon/fips_mode.h"
#include "agent/daemon/link_options.h"
#include "agent/daemon/python_options.h"
#include "agent/doctor/doctor.h"
#include "agent/operator/control/control.h"
#include "agent/python/installation.h"

namespace holdfast::cli {
namespace {

// What is known of this machine, whether or not a daemon runs.
std::vector<Row> describe_machine(const config::Config& config, const Result<Value>& status) {
  std::vector<Row> rows;
  for (const std::string& warning : config.warnings()) {
    rows.push_back({"config", {warning, Colour::kYellow}});
  }
  if (!status) {
    const bool absent = control::means_no_daemon(status.error());
    rows.push_back({"daemon",
                    {absent ? "not running (systemctl start holdfast)" : status.error().message,
                     absent ? Colour::kYellow : Colour::kRed}});
    const python::Options options = python_options(config);
    const auto found = python::find_installation(options);
    rows.push_back({"worker", found ? Cell("would use " + found->python)
                                    : Cell(found.error().message,
                                           options.enabled ? Colour::kRed : Colour::kNone)});
    return rows;
  }
  const bool connected = (*status)["connected"].truthy();
  rows.push_back({"daemon",
                  {cat("running as process ", (*status)["pid"].describe(),
                       connected ? ", and connected" : ", and not connected"),
                   connected ? Colour::kNone : Colour::kYellow}});
  for (Row& row : describe_parts(*status)) rows.push_back(std::move(row));
  return rows;
}

Value machine_warnings(const std::vector<Row>& machine) {
  Value warnings = Value::list();
  for (const Row& row : machine) {
    if (row[1].colour != Colour::kNone) warnings.push(cat(row[0].text, ": ", row[1].text));
  }
  return warnings;
}

std::string format_steps(const Value& master) {
  std::vector<Row> rows;
  std::string_view address;
  for (const Value& step : master["steps"].items()) {
    const std::string result(step["result"].text());
    const Colour trouble = result == "failed" ? Colour::kRed : Colour::kYellow;
    std::string check(step["check"].text());
    std::ranges::replace(check, '_', ' ');
    const bool same = std::exchange(address, step["address"].text()) == step["address"].text();
    rows.push_back({"  " + std::string(same ? "" : address),
                    check,
                    {result, result == "ok" ? Colour::kGreen : trouble},
                    cat(step["text"].text())});
  }
  return cat(paint(cat("master ", master["name"].text()), Colour::kBold), '\n',
             format_table({}, rows), '\n');
}

std::string format_verdict(const Value& report) {
  std::string text;
  for (const Value& master : report["masters"].items()) {
    if (master["ok"].truthy()) continue;
    text += cat(paint("cause: ", Colour::kRed), ' ',
                paint(cat(master["name"].text(), ": ", master["detail"].text(), " (",
                          master["cause"].text(), ')')),
                '\n', paint("remedy:", Colour::kBold), ' ', paint(master["remedy"].text()), '\n');
  }
  if (!text.empty()) return text;
  if (!report["ok"].truthy() && report["masters"].truthy()) {
    return cat(paint("cause: ", Colour::kRed),
               " the config is refused; every master of the last good one works\n");
  }
  if (report["masters"].items().empty()) {
    return "No master to examine: none is configured, or only a running daemon knows them.\n";
  }
  return cat(paint("ok:", Colour::kGreen), " every master works",
             report["warnings"].truthy() ? ", but see the warnings about this machine\n" : "\n");
}

std::vector<config::Group> groups_in_use(const config::Config& config, const Value& daemon_status) {
  if (!config.master_function()) return config.groups();
  Value names = Value::list();
  for (const Value& master : daemon_status["masters"].items()) names.push(master["name"]);
  return config.groups_from(names).value_or(std::vector<config::Group>());
}

int run_doctor(const Arguments& arguments) {
  const auto seconds =
      parse_integer(arguments.text("timeout").value_or(cat(doctor::kDefaultPatience / 1s)));
  if (!seconds || *seconds < 1 || *seconds > 3600) {
    return report_failure(arguments, "--timeout takes whole seconds, 1 to 3600", kExitUsage);
  }
  const auto starting = config::starting_config(arguments.config_dir);
  if (!starting) return report_failure(arguments, starting.error().message);
  const config::Config* config = &starting->config;
  if (const auto obeyed = obey_fips_mode(*config); !obeyed)
    return report_failure(arguments, obeyed.error().message);
  const Result<Value> status = ask_daemon(arguments, "status", {}, std::chrono::seconds(*seconds));
  std::vector<Row> machine = describe_machine(*config, status);
  if (config->restored() &&
      (!status || (*status)["config"]["problem"].text() != starting->refusal)) {
    describe_refusal(starting->refusal, "the files are refused; the last good config is examined",
                     machine);
  }
  if (!arguments.json) {
    print(
        cat(paint("minion " + config->id(), Colour::kBold), '\n', format_table({}, machine), '\n'));
  }

  const Value daemon = status.value_or(Value());
  Value masters = Value::list();
  bool ok = !config->restored();
  const link::Options options = link_options(*config, groups_in_use(*config, daemon));
  for (const auto& master : doctor::examine(options, daemon, std::chrono::seconds(*seconds))) {
    masters.push(doctor::to_value(master));
    ok = ok && !master.verdict;
  }
  ok = ok && !masters.items().empty();
  const Value report = Value::map({{"ok", ok},
                                   {"id", config->id()},
                                   {"masters", masters},
                                   {"warnings", machine_warnings(machine)},
                                   {"daemon", daemon}});
  if (arguments.json) {
    print_json(report);
  } else {
    for (const Value& master : masters.items()) print(format_steps(master));
    print(format_verdict(report));
  }
  return ok ? kExitOk : kExitFailed;
}

}  // namespace

Command doctor_command() {
  return {
      .name = "doctor",
      .summary = "Walk the way to each master, and name the cause of a fault and its remedy",
      .parameters = {{Parameter::Kind::kValue, "timeout",
                      "How long to wait for each answer of a master's workers (15)", "SECONDS"}},
      .example = "holdfast doctor",
      .exit_codes = {{kExitOk, "every master works"},
                     {kExitFailed, "one has a fault, there is none, or the config is refused"}},
      .run = run_doctor};
}

}  // namespace holdfast::cli
