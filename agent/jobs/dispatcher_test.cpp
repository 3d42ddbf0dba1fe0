// Dispatch with the real spool and runner, in orders of events that a scenario cannot arrange.

#include "agent/jobs/dispatcher.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "agent/jobs/test_dispatch.h"
#include "base/io/process.h"

namespace holdfast::jobs {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST_F(Dispatch, AtTheFirstStartEvenAPingWaitsForPillar) {
  start();
  publish("1", "test.ping");
  settle();
  EXPECT_THAT(with("jid", "1"), IsEmpty());
  EXPECT_THAT(with("tag", "salt/minion/web01/start"), IsEmpty());
  snapshot();
  EXPECT_EQ(answer_to("1"), true);
  EXPECT_FALSE(awaited("tag", "salt/minion/web01/start").is_nil());
}

TEST_F(Dispatch, AfterARestartOnlyProbesGoByTheStoredProfile) {
  start();
  snapshot(Value::map({{"minion_blackout", true}, {"password", "hunter2"}}));
  wait_for([this] { return path_exists(directory / "profiles"); });
  EXPECT_THAT(read_file(directory / "profiles", 4096).value(), Not(HasSubstr("hunter2")));
  start();
  publish("1", "test.echo", {"fresh"});
  publish("2", "test.ping");
  EXPECT_THAT(std::string(answer_to("2").text()), HasSubstr("blackout"));
  snapshot();
  EXPECT_EQ(answer_to("1"), "fresh");
}

TEST_F(Dispatch, AGrainTargetIsJudgedOnFreshGrains) {
  start();
  publish("1", "test.echo", {"no"}, {{"tgt", "not G@os:Debian"}, {"tgt_type", "compound"}});
  publish("2", "test.echo", {"yes"}, {{"tgt", "os:Debian"}, {"tgt_type", "grain"}});
  snapshot();
  EXPECT_EQ(answer_to("2"), "yes");
  EXPECT_THAT(with("jid", "1"), IsEmpty());
}

TEST_F(Dispatch, AnUnusualTargetIsPythonsToJudge) {
  start_fresh();
  publish("1", "test.echo", {"yes"}, {{"tgt_type", "data"}});
  ASSERT_TRUE(match_answer);
  match_answer(true);
  EXPECT_EQ(answer_to("1"), "yes");
}

TEST_F(Dispatch, ASwitchOfMasterHoldsJobsButNotPings) {
  start_fresh();
  settle();
  connect("b");
  publish("1", "test.echo", {"held"});
  publish("2", "test.ping");
  EXPECT_EQ(answer_to("2"), true);
  settle();
  EXPECT_EQ(dispatcher->status()["held"], 1);
  snapshot();
  EXPECT_FALSE(awaited("tag", "salt/minion/web01/start", 2).is_nil());
}

TEST_F(Dispatch, AStartEventDoesNotOutliveItsConnection) {
  start_fresh();
  awaited("tag", "salt/minion/web01/start");
  dispatcher->connected({.group = "g", .master = "a"});
  masters.disconnect({.group = "g", .master = "a"});
  dispatcher->connected({.group = "g", .master = "a"});
  awaited("tag", "salt/minion/web01/start", 2);
  settle();
  EXPECT_EQ(with("tag", "salt/minion/web01/start").size(), 2U);
}

TEST_F(Dispatch, AHungPythonEndsTheWaitWithinTheLastVerdicts) {
  minion_options.refresh_timeout = 10ms;
  start_fresh();
  masters.pillar = Value::map({{"cmd_blacklist_glob", Value::list({"*"})}});
  begin_refresh();
  publish("1", "cmd.run", {"true"});
  publish("2", "test.true");
  EXPECT_THAT(std::string(answer_to("1").text()), HasSubstr("not permitted"));
  EXPECT_EQ(awaited("cmd", "_pillar")["grains"]["os"], "Debian");
  wait_for([this] { return handed.size() == 1; });
}

TEST_F(Dispatch, WithoutPythonAReloadEndsABlackoutInGrains) {
  minion_options.configured_grains = Value::map({{"minion_blackout", true}});
  start();
  groups->tell("g", [](minion::State& state, MonoTime now) {
    state.handle_refresh_ended({minion::Refresh::Outcome::kMissing, "it is not installed"}, now);
  });
  publish("1", "test.echo", {"free"});
  EXPECT_THAT(std::string(answer_to("1").text()), HasSubstr("blackout"));
  minion_options.configured_grains = Value::map();
  groups->reconfigure(minion_options);
  publish("2", "test.echo", {"free"});
  EXPECT_EQ(answer_to("2"), "free");
}

TEST_F(Dispatch, APingIsAnsweredOnceThoughItsConnectionDies) {
  start_fresh();
  masters.returns_to_lose = 2;
  publish("1", "test.ping");
  publish("1", "test.ping");
  EXPECT_EQ(answer_to("1"), true);
  settle();
  EXPECT_EQ(masters.returns_to_lose, 0);
  EXPECT_EQ(with("jid", "1").size(), 1U);
  EXPECT_EQ(spool->status().remembered_jobs, 0);
}

TEST_F(Dispatch, ARedeliveryRunsOnceAndIsAlwaysAcknowledged) {
  start_fresh();
  redeliver("1");
  EXPECT_EQ(ack_of("1")["state"], "accepted");
  EXPECT_EQ(answer_to("1"), "again");
  redeliver("1");
  EXPECT_EQ(ack_of("1", 2)["state"], "finished");
  redeliver("1", {{"deadline", 1}});
  EXPECT_EQ(ack_of("1", 3)["state"], "finished");
  EXPECT_EQ(with("jid", "1").size(), 1U);
}

TEST_F(Dispatch, ARedeliveryIsCheckedAgain) {
  start_fresh();
  redeliver("1", {{"tgt", "os:RedHat"}, {"tgt_type", "grain"}});
  redeliver("2", {{"deadline", 1}});
  redeliver("3", {{"published", 1}});
  EXPECT_EQ(ack_of("1")["state"], "skipped");
  EXPECT_EQ(ack_of("2")["reason"], "the job's deadline has passed");
  EXPECT_EQ(ack_of("3")["state"], "refused");
  settle();
  EXPECT_THAT(with("cmd", "_return"), IsEmpty());
  EXPECT_EQ(spool->status().remembered_jobs, 0);
}

TEST_F(Dispatch, JobsPastTheLimitOfWaitingOnesFail) {
  options.limits.max_waiting = 1;
  start();
  publish("1", "test.echo", {"first"});
  publish("2", "test.echo", {"second"});
  EXPECT_THAT(std::string(answer_to("2").text()), HasSubstr("max_waiting"));
  snapshot();
  EXPECT_EQ(answer_to("1"), "first");
}

TEST_F(Dispatch, WaitingJobsAreBoundedInBytes) {
  options.limits.max_waiting_bytes = 250'000;
  start();
  for (const char* jid : {"1", "2", "3"}) publish(jid, "test.echo", {std::string(100'000, 'x')});
  EXPECT_THAT(std::string(answer_to("3").text()), HasSubstr("max_waiting_bytes"));
  snapshot();
  EXPECT_EQ(answer_to("2").text().size(), 100'000U);
}

TEST_F(Dispatch, PythonJobsThatWaitForMemoryHoldUpNoCommand) {
  options.limits.max_python_processes = 1;
  start_fresh();
  publish("1", "state.apply");
  publish("2", "state.apply");
  publish("3", "cmd.run", {"echo past"});
  EXPECT_EQ(answer_to("3"), "past");
  EXPECT_EQ(reasons(), Value::list({"launching", "memory_limit"}));
  ask_leave(await_handed(1));
  leave_result(await_handed(1), "applied");
  EXPECT_EQ(await_handed(2).load["jid"], "2");
}

TEST_F(Dispatch, AQueuedJobIsFoundEvenThroughPython) {
  options.limits.max_processes = 1;
  start_fresh();
  publish("1", "state.apply");
  publish("2", "state.apply");
  settle();
  publish("3", "saltutil.find_job", {"2"});
  ASSERT_EQ(ask_leave(await_handed(2)), python::Leave::kGiven);
  leave_result(await_handed(2), Value::map());
  EXPECT_EQ(answer_to("3")["queued"], true);
  EXPECT_EQ(answer_to("3")["reason"], "process_limit");
}

TEST_F(Dispatch, NoEndOfTheDaemonLosesAJobThatHasNoLeave) {
  for (const bool cleanly : {true, false}) {
    const char* command = cleanly ? "2" : "4";
    start_fresh();
    publish(cleanly ? "1" : "3", "state.apply");
    const python::Job first = await_handed(1);
    publish(command, "cmd.run",
            {cat("echo ran >> ", directory / command, "; cat ", directory / command)});
    // One turn of the loop at a time, so as to stop while its process waits for leave.
    wait_for([this] { return reasons() == Value::list({"launching", "recording"}); });
    start(cleanly);
    snapshot();
    EXPECT_EQ(answer_to(command), "ran");
    EXPECT_EQ(ask_leave(first), python::Leave::kLater);
    ASSERT_EQ(ask_leave(await_handed(1)), python::Leave::kGiven);
    leave_result(await_handed(1), "applied");
    EXPECT_EQ(answer_to(cleanly ? "1" : "3"), "applied");
  }
}

TEST_F(Dispatch, AWorkerThatDiesAroundAForkCostsNoJob) {
  const auto died = tl::unexpected(Error{"the worker was killed", EAGAIN});
  start_fresh();
  publish("1", "state.apply");
  await_handed(1);
  handed[0].on_forked(died);
  EXPECT_EQ(ask_leave(await_handed(1)), python::Leave::kLater);
  ASSERT_EQ(ask_leave(await_handed(2)), python::Leave::kGiven);
  handed[1].on_forked(died);
  leave_result(await_handed(2), "applied");
  EXPECT_EQ(answer_to("1"), "applied");
  EXPECT_EQ(handed.size(), 2U);
}

TEST_F(Dispatch, ABlackoutThatComesAfterTheForkStillHolds) {
  start_fresh();
  publish("1", "state.apply");
  await_handed(1);
  begin_refresh();
  snapshot(Value::map({{"minion_blackout", true}}));
  EXPECT_EQ(ask_leave(await_handed(1)), python::Leave::kWithheld);
  EXPECT_THAT(std::string(answer_to("1").text()), HasSubstr("blackout"));
}

TEST_F(Dispatch, APillarWithATypoMatchesNoNegativeTarget) {
  start();
  snapshot(Value::map({{"_errors", "a typo"}, {"site", "east"}}));
  publish("1", "test.echo", {"hit"}, {{"tgt", "not I@role:db"}, {"tgt_type", "compound"}});
  publish("2", "test.echo", {"hit"}, {{"tgt", "site:east"}, {"tgt_type", "pillar"}});
  EXPECT_EQ(answer_to("2"), "hit");
  EXPECT_THAT(with("jid", "1"), IsEmpty());
  EXPECT_FALSE(match_answer);
}

TEST_F(Dispatch, KillingEndsTheJobsThatWait) {
  options.limits.max_processes = 1;
  start_fresh();
  publish("1", "state.apply");
  for (const char* jid : {"2", "3"}) publish(jid, "cmd.run", {"touch " + directory / "ran"});
  publish("4", "saltutil.kill_job", {"2"});
  EXPECT_EQ(answer_to("4"), "Job 2 was waiting, and will not run");
  publish("5", "saltutil.kill_all_jobs");
  EXPECT_EQ(answer_to("5").items().size(), 2U);
  for (const char* jid : {"1", "2", "3"}) {
    EXPECT_EQ(answer_to(jid), "The job did not run: it was killed while it waited.");
  }
  EXPECT_EQ(ask_leave(await_handed(1)), python::Leave::kNever);
  EXPECT_FALSE(path_exists(directory / "ran"));
}

TEST_F(Dispatch, AKillDoesNotWaitForThePillarThatItsJobWaitsFor) {
  start();
  publish("1", "cmd.run", {"touch " + directory / "ran"});
  publish("2", "saltutil.kill_job", {"1"});
  EXPECT_EQ(answer_to("1"), "The job did not run: it was killed while it waited.");
  snapshot(Value::map());
  EXPECT_EQ(answer_to("2"), "Job 1 was waiting, and will not run");
  EXPECT_FALSE(path_exists(directory / "ran"));
}

TEST_F(Dispatch, AKillThatNeedsPythonPassesTheLimit) {
  options.limits.max_processes = options.limits.max_python_processes = 1;
  start_fresh();
  for (const char* jid : {"1", "2", "3"}) publish(jid, "state.apply");
  ASSERT_EQ(ask_leave(await_handed(1)), python::Leave::kGiven);
  publish("4", "saltutil.kill_job", {Value::map({{"jid", "2"}, {"__kwarg__", true}})});
  const python::Job kill = await_handed(2);
  ASSERT_EQ(ask_leave(kill), python::Leave::kGiven);
  leave_result(kill, "");
  EXPECT_EQ(answer_to("4"), "Job 2 was waiting, and will not run");
  EXPECT_EQ(reasons(), Value::list({"running", "process_limit"}));
}

TEST_F(Dispatch, TheResultOfAJobThatRanUnderAnotherIdIsSetAside) {
  start_fresh();
  const Value load = Value::map({{"jid", "1"}, {"return", "not ours"}});
  leave_file("theirs", Value::map({{"version", 1}, {"minion", "another"}, {"load", load}}));
  const std::string aside = results_directory(options) + "/theirs.result.other-minion";
  EXPECT_TRUE(loop.run_until([&aside] { return path_exists(aside); }, 30s));
}

TEST_F(Dispatch, AJobOfAnEarlierBootIsLostThoughItsPidLives) {
  start_fresh();
  publish("1", "state.apply");
  ProcessId process = identify(getpid());
  process.boot = "an earlier boot";
  spool->set_state(spool::key_of(await_handed(1).load), spool::JobState::kStarted,
                   Attempt{.process = process}.to_value());
  start_fresh();
  EXPECT_THAT(std::string(answer_to("1").text()), HasSubstr("the machine restarted"));
  EXPECT_THAT(handed, IsEmpty());
}

TEST_F(Dispatch, AParkedJobFreesItsSlotAndIsNotLost) {
  options.limits.max_processes = 1;
  start_fresh();
  publish("1", "state.apply");
  publish("2", "cmd.run", {"echo next"});
  python::Job job = await_handed(1);
  ASSERT_EQ(ask_leave(job), python::Leave::kGiven);
  leave_word(job, "state", "parked");
  EXPECT_EQ(answer_to("2"), "next");
  EXPECT_EQ(dispatcher->status()["parked"], 1);
  job.attempt = "from Salt's queue";
  ASSERT_EQ(ask_leave(job), python::Leave::kGiven);
  leave_result(job, "applied");
  EXPECT_EQ(answer_to("1"), "applied");
}

TEST_F(Dispatch, AResultThatCannotBeReadYetIsNotLost) {
  start_fresh();
  publish("1", "state.apply");
  publish("2", "state.apply");
  const auto child =
      io::Process::spawn(loop, {.program = "sleep", .arguments = {"sleep", "60"}}, {});
  ASSERT_TRUE(child);
  for (const size_t count : {1U, 2U}) ask_leave(await_handed(count), child->pid());
  // Reading a directory fails, as reading from a bad disk does.
  const std::string failing = directory / "results/failing.result";
  ASSERT_TRUE(make_directories(failing, 0700));
  leave_file("newer", Value::map({{"version", 2}, {"job", await_handed(2).key}}));
  child->signal(SIGKILL);
  EXPECT_FALSE(loop.run_until([this] { return !with("cmd", "_return").empty(); }, 300ms));
  leave_result(await_handed(1), "applied");
  std::filesystem::remove(failing);
  EXPECT_EQ(answer_to("1"), "applied");
  settle();
  EXPECT_EQ(reasons(), Value::list({"newer_result"}));
  EXPECT_TRUE(path_exists(directory / "results/newer.result"));
}

TEST_F(Dispatch, LargeResultsThatEndTogetherAllArrive) {
  spool_options.max_bytes = 1'000'000;
  masters.delay = 20ms;
  start_fresh();
  for (int jid = 0; jid < 8; ++jid) {
    const Value load = Value::map({{"jid", cat(jid)}, {"return", std::string(300'000, 'x')}});
    leave_file(cat(jid), Value::map({{"version", 1}, {"master", "a"}, {"load", load}}));
  }
  awaited("cmd", "_return", 8);
  for (const Value& load : with("cmd", "_return"))
    EXPECT_EQ(load["return"].text().size(), 300'000U);
  EXPECT_THAT(spool->status().dropped, IsEmpty());
}

TEST_F(Dispatch, AResultTooLargeForThisMachineIsNeverRead) {
  options.result_limits.max_bytes = 10'000;
  start_fresh();
  publish("1", "cmd.run", {"printf %20000s x"});
  EXPECT_THAT(std::string(answer_to("1").text()), HasSubstr("10000 bytes that holdfast takes"));
}

TEST_F(Dispatch, FilesDoNotPileUpWhileTheSpoolIsNotDurable) {
  size_t reports = 0;
  ResultFiles files(loop, directory / "results", {},
                    {[&](const Report& report) {
                       ++reports;
                       files.release(report.file, false);
                     },
                     [] { return size_t{0}; }},
                    "web01");
  const std::string content = wire::pack(Value::map({{"version", 1}}));
  for (size_t file = 0; file < ResultFiles::kMostKeptFiles + 10; ++file) {
    std::ofstream(cat(directory / "results/", file, kResultSuffix)) << content;
  }
  files.start();
  wait_for([this] {
    return list_directory(directory / "results")->size() == ResultFiles::kMostKeptFiles;
  });
  EXPECT_EQ(reports, ResultFiles::kMostKeptFiles + 10);
}

TEST_F(Dispatch, ResultFilesThatCannotBeUsedAreKept) {
  start_fresh();
  const Value load = Value::map({{"jid", "req"}, {"return", "scheduled"}});
  leave_file("damaged", "not a map");
  leave_file("newer", Value::map({{"version", 2}, {"load", load}}));
  leave_file("usable", Value::map({{"version", 1}, {"load", load}}));
  EXPECT_EQ(answer_to("req"), "scheduled");
  wait_for([this] { return !path_exists(directory / "results/usable.result"); });
  EXPECT_THAT(list_directory(directory / "results").value(),
              ElementsAre("damaged.result.damaged", "newer.result"));
}

TEST_F(Dispatch, AResultPastTheLimitsFailsItsJobClearly) {
  start_fresh();
  publish("1", "state.apply");
  wait_for([this] { return handed.size() == 1; });
  Value deep;
  for (int level = 0; level < 300; ++level) deep = Value::List(1, deep);
  leave_file("deep", Value::map({{"version", 1}, {"job", handed[0].job.key}, {"load", deep}}));
  EXPECT_THAT(std::string(answer_to("1").text()), HasSubstr("deep.result.damaged"));
  EXPECT_TRUE(path_exists(directory / "results/deep.result.damaged"));
}

TEST_F(Dispatch, AMissingRunnerGivesAClearFailure) {
  options.runner = directory / "gone";
  start_fresh();
  publish("1", "cmd.run", {"true"});
  EXPECT_THAT(std::string(answer_to("1").text()), HasSubstr("cannot start " + options.runner));
}

}  // namespace
}  // namespace holdfast::jobs
