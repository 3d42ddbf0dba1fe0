#include "agent/operator/monitor/condition.h"

#include <gtest/gtest.h>

#include "base/testing.h"

namespace holdfast::monitor {
namespace {

Value trial_in(std::string_view state) {
  return Value::map({{"name", "firewall"},
                     {"state", state},
                     {"open", state == "proving"},
                     {"comment", "Undone"}});
}

TEST(Condition, NamesEachProblem) {
  const Value status = Value::map(
      {{"config", Value::map({{"problem", "minion:2: no number\nminion:3: nor this"}})},
       {"trials", Value::list({trial_in("undone"), trial_in("withdrawn"), trial_in("proving")})},
       {"workers", Value::list({Value::map(
                       {{"state", "failed"}, {"problem", "hung"}, {"salt_version", "3008.7"}})})},
       {"spool", Value::map({{"durable", false},
                             {"problem", "disk full"},
                             {"messages", 3},
                             {"oldest_seconds", 60.0}})},
       {"jobs",
        Value::map({{"longest", Value::list({Value::map(
                                    {{"fun", "cmd.run"}, {"jid", "1"}, {"seconds", 9}})})}})}});
  EXPECT_EQ(condition_of(status),
            Value::map({{"salt_version", "3008.7"},
                        {"results_waiting", 3},
                        {"problems", Value::map({{"config_refused", "minion:2: no number"},
                                                 {"change_undone", "firewall: Undone"},
                                                 {"worker_broken", "hung"},
                                                 {"spool_not_durable", "disk full"},
                                                 {"job_runs_long", "cmd.run (job 1)"}})}}));
}

TEST(Condition, LeavesOutWhatIsOverOrMeant) {
  const Value status = Value::map(
      {{"trials", Value::list({trial_in("undone"), trial_in("kept")})},
       {"workers", Value::list({Value::map({{"state", "disabled"}, {"problem", "turned off"}})})},
       {"spool", Value::map({{"durable", true}, {"messages", 3}, {"oldest_seconds", 0.1}})}});
  EXPECT_EQ(
      condition_of(status),
      Value::map({{"salt_version", Value()}, {"results_waiting", 0}, {"problems", Value::map()}}));
}

TEST(Condition, AGuardThatIsKeptDoesNotHideAnUpgradeThatWasUndone) {
  Value upgrade = trial_in("undone");
  upgrade.set("trial", "upgrade-1");
  upgrade.set("name", "the upgrade from holdfast 0.2.0");
  Value guard = trial_in("kept");
  guard.set("name", "the upgrade from holdfast 0.2.0, by hand");
  const Value status = Value::map({{"trials", Value::list({upgrade, guard})}});
  EXPECT_EQ(condition_of(status)["problems"]["change_undone"],
            "the upgrade from holdfast 0.2.0: Undone");
}

TEST(Condition, TheLastRunsEndIsTheNewestOutageOfNoMaster) {
  const auto outage = [](Value master, std::string_view reason) {
    return Value::map({{"master", std::move(master)}, {"reason", reason}});
  };
  const Value outages =
      Value::list({outage({}, "shutdown"), outage({}, "crash"), outage("salt", "silent")});
  EXPECT_EQ(end_of_last_run(Value::map({{"outages", outages}})), "crash");
  EXPECT_EQ(end_of_last_run(Value::map()), Value());
}

}  // namespace
}  // namespace holdfast::monitor
