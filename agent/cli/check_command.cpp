#include <algorithm>

#include "agent/cli/commands.h"
#include "agent/cli/output.h"
#include "agent/config/config.h"
#include "agent/config/report.h"
#include "agent/daemon/fips_mode.h"
#include "agent/daemon/link_options.h"
#include "agent/wire/support.h"

namespace holdfast::cli {
namespace {

Value list_of_lines(const std::vector<std::string>& lines) {
  return Value::List(lines.begin(), lines.end());
}

std::string_view order_name(config::Order order) {
  if (order == config::Order::kShuffled) return "shuffled";
  return order == config::Order::kDistributed ? "distributed" : "as_listed";
}

Value groups_as_value(const config::Config& config) {
  Value groups = Value::list();
  for (const config::Group& group : config.groups()) {
    Value masters = Value::list();
    for (const config::Master& master : group.masters) {
      masters.push(
          Value::map({{"name", master.name}, {"host", master.host}, {"port", master.port}}));
    }
    groups.push(Value::map({{"name", group.name},
                            {"masters", masters},
                            {"order", order_name(group.order)},
                            {"failback", group.failback},
                            {"failback_interval", to_seconds(group.failback_interval)}}));
  }
  return groups;
}

Value check_as_value(const config::Config& config, const std::vector<std::string>& warnings) {
  Value::Map options;
  for (const config::Effective& option : config::effective_options(config)) {
    options.emplace_back(
        option.key, Value::map({{"value", option.value},
                                {"unit", option.unit.empty() ? Value() : option.unit},
                                {"file", option.origin.file.empty() ? Value() : option.origin.file},
                                {"line", option.origin.file.empty() ? Value() : option.origin.line},
                                {"read_by", option.read_by}}));
  }
  return Value::map({{"ok", true},
                     {"errors", Value::list()},
                     {"warnings", list_of_lines(warnings)},
                     {"files", list_of_lines(config.files())},
                     {"id", config.id()},
                     {"groups", groups_as_value(config)},
                     {"options", options}});
}

std::string options_as_text(const config::Config& config) {
  constexpr std::size_t kWidestValue = 60;
  std::vector<config::Effective> options = config::effective_options(config);
  // What the operator wrote comes last, where a terminal still shows it.
  std::stable_partition(options.begin(), options.end(),
                        [](const auto& option) { return option.origin.file.empty(); });
  std::vector<Row> rows;
  for (const config::Effective& option : options) {
    const Value& value = option.value;
    std::string shown = value.kind() == Value::Kind::kText ? std::string(value.text())
                                                           : value.describe(kWidestValue);
    if (value.is_nil()) shown = "-";
    if (!option.unit.empty()) shown += cat(" ", option.unit);
    const Colour colour = option.origin.file.empty() ? Colour::kDim : Colour::kNone;
    rows.push_back({{option.key, colour},
                    {option.origin.describe(), colour},
                    {std::string(option.read_by), colour},
                    {shown, colour}});
  }
  return format_table({"OPTION", "FROM", "READ BY", "VALUE"}, rows);
}

std::string groups_as_text(const config::Config& config) {
  if (const auto function = config.master_function()) {
    return paint("The masters are those that " + *function + " returns.") + "\n";
  }
  if (config.groups().empty()) return "No master is used.\n";
  std::vector<Row> rows;
  for (const config::Group& group : config.groups()) {
    std::vector<std::string> masters;
    masters.reserve(group.masters.size());
    for (const config::Master& master : group.masters) {
      const bool v6 = master.host.find(':') != std::string::npos;
      masters.push_back(cat(v6 ? "[" + master.host + "]" : master.host, ":", master.port));
    }
    rows.push_back({group.name, join(masters, " "), std::string(order_name(group.order)),
                    group.failback ? "every " + age_in_words(group.failback_interval) : "no"});
  }
  return format_table({"GROUP", "MASTERS", "ORDER", "FAILBACK"}, rows);
}

int report_faults(const Arguments& arguments, std::string_view lines) {
  if (!arguments.json) return report_failure(arguments, lines);
  const std::vector<std::string_view> errors = split(lines, "\n");
  print_json(Value::map({{"ok", false}, {"errors", Value::List(errors.begin(), errors.end())}}));
  return kExitFailed;
}

std::string verdict_on(const config::Config& config, std::size_t warnings) {
  return cat(
      paint("ok:", Colour::kGreen), " the config of ", paint(config.id()), " is valid",
      warnings == 0 ? "" : cat(", with ", warnings, warnings == 1 ? " warning" : " warnings"),
      "\n");
}

void check_algorithms(const config::Config& config, config::Findings& findings) {
  const wire::Algorithms algorithms = link_options(config, {}).keys.algorithms;
  const auto expect = [&](std::string_view key, const Result<>& usable) {
    if (!usable) findings.error(config.origin(key), key, usable.error().message);
  };
  expect("signing_algorithm", wire::check_support(algorithms.signing, "signing_algorithm"));
  expect("encryption_algorithm", wire::check_support(algorithms.encryption));
}

int run_check(const Arguments& arguments) {
  const Result<config::Config> config = config::Config::load(arguments.config_dir);
  if (!config) return report_faults(arguments, config.error().message);
  if (const auto obeyed = obey_fips_mode(*config); !obeyed)
    return report_faults(arguments, obeyed.error().message);
  config::Findings on_machine = config::check_against_machine(*config);
  if (!config->groups().empty() || config->master_function()) check_algorithms(*config, on_machine);
  if (!on_machine.errors().empty())
    return report_faults(arguments, join(on_machine.errors(), "\n"));

  std::vector<std::string> warnings = config->warnings();
  warnings.insert(warnings.end(), on_machine.warnings().begin(), on_machine.warnings().end());
  if (arguments.json) {
    print_json(check_as_value(*config, warnings));
  } else {
    const bool quiet = arguments.has("quiet");
    if (!quiet) print(cat(options_as_text(*config), "\n", groups_as_text(*config), "\n"));
    for (const std::string& warning : warnings) {
      print(cat(paint("warning:", Colour::kYellow), " ", paint(warning), "\n"));
    }
    if (!quiet) print(verdict_on(*config, warnings.size()));
  }
  return !warnings.empty() && arguments.has("strict") ? kExitFailed : kExitOk;
}

}  // namespace

Command check_command() {
  return {
      .name = "check",
      .summary = "Validate the config, and show each value and where it came from",
      .parameters = {{Parameter::Kind::kSwitch, "quiet", "Print only warnings and errors", "", 'q'},
                     {Parameter::Kind::kSwitch, "strict", "Fail on a warning too"}},
      .example = "holdfast check -q && holdfast reload",
      .exit_codes = {{kExitOk, "the config is valid"},
                     {kExitFailed, "it is refused, or with --strict has a warning"}},
      .run = run_check};
}

}  // namespace holdfast::cli
