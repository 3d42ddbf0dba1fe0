#include "agent/operator/monitor/condition.h"

#include "base/text.h"

namespace holdfast::monitor {
namespace {

constexpr size_t kLongestProblem = 200;
// Younger results are merely on their way.
constexpr double kWaitingSeconds = 10;

bool was_undone(const Value& trial) {
  return trial["state"].text() == "undone" || trial["state"].text() == "cut_off";
}

// A later guard that is kept makes up for one that was undone, but not for an upgrade.
Value last_decided(const Value& trials, bool of_upgrades) {
  Value last;
  for (const Value& trial : trials.items()) {
    const bool decided = !trial["open"].truthy() && trial["state"].text() != "withdrawn";
    if (decided && is_of_an_upgrade(trial) == of_upgrades) last = trial;
  }
  return last;
}

Value problems_in(const Value& status) {
  Value problems = Value::map();
  const auto add = [&problems](std::string_view name, std::string_view text) {
    problems.set(name, printable(text.substr(0, text.find('\n')), kLongestProblem));
  };
  if (const Value& refusal = status["config"]["problem"]; refusal.truthy()) {
    add("config_refused", refusal.text());
  }
  for (const Value& trial :
       {status["connection_settings"]["trial"], last_decided(status["trials"], false),
        last_decided(status["trials"], true)}) {
    if (was_undone(trial))
      add("change_undone", cat(trial["name"].text(), ": ", trial["comment"].text()));
  }
  for (const Value& worker : status["workers"].items()) {
    if (worker["problem"].truthy() && worker["state"].text() != "disabled") {
      add("worker_broken", worker["problem"].text());
    }
  }
  if (const Value& spool = status["spool"]; spool["problem"].truthy() && !spool["durable"].truthy())
    add("spool_not_durable", spool["problem"].text());
  if (const Value::List& longest = status["jobs"]["longest"].items(); !longest.empty()) {
    add("job_runs_long", cat(longest[0]["fun"].text(), " (job ", longest[0]["jid"].text(), ')'));
  }
  return problems;
}

}  // namespace

Value condition_of(const Value& status) {
  Value salt_version;
  for (const Value& worker : status["workers"].items()) {
    if (worker["salt_version"].truthy()) salt_version = worker["salt_version"];
  }
  const Value& spool = status["spool"];
  const bool waiting = spool["oldest_seconds"].as_double().value_or(0) > kWaitingSeconds;
  return Value::map({{"salt_version", salt_version},
                     {"results_waiting", waiting ? spool["messages"] : Value(0)},
                     {"problems", problems_in(status)}});
}

Value end_of_last_run(const Value& history) {
  Value end;
  for (const Value& outage : history["outages"].items()) {
    if (!outage["master"].truthy()) end = outage["reason"];
  }
  return end;
}

bool is_of_an_upgrade(const Value& trial) { return trial["trial"].text().starts_with("upgrade-"); }

}  // namespace holdfast::monitor
