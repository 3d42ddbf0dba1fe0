// Dispatch with the real spool and runner, in orders of events that a scenario cannot arrange.

#include "agent/jobs/dispatcher.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "agent/jobs/native/runner/order.h"
#include "agent/wire/msgpack.h"
#include "base/clock.h"
#include "base/io/process.h"
#include "base/testing.h"

namespace holdfast::jobs {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// One group, "g", of the masters "a" and "b", which confirm whatever they get.
class ConfirmingMasters : public api::Masters {
 public:
  explicit ConfirmingMasters(io::Loop& loop) : loop_(loop), mailbox_(loop) {}

  void connect(const api::ConnectEvent& event) { connected_.fire(event); }

  void disconnect(const api::DisconnectEvent& event) { disconnected_.fire(event); }

  api::Handle request(api::Request request, std::function<void(api::Reply)> on_reply) override {
    const auto wanted = std::make_shared<bool>(true);
    auto answer = [this, wanted, load = std::move(request.load), on_reply = std::move(on_reply)] {
      if (!*wanted) return;
      const bool for_pillar = load["cmd"].text() == "_pillar";
      if (load["cmd"].text() == "_return" && returns_to_lose > 0) {
        --returns_to_lose;
        return on_reply(tl::unexpected(api::RequestError{api::RequestError::Kind::kInterrupted}));
      }
      received.push_back(load);
      on_reply(wire::pack(for_pillar ? pillar : Value()));
    };
    delay > 0s ? delayed_.emplace_back(loop_, answer).start(delay) : mailbox_.post(answer);
    return api::Handle([wanted] { *wanted = false; });
  }
  api::Handle hold(const std::string& /*master*/) override { return {}; }
  Result<std::string> sign(std::string_view /*message*/) override { return "signature"; }
  void sign_in_again() override {}
  [[nodiscard]] std::vector<api::GroupNames> groups() const override { return {{"g", {"a", "b"}}}; }
  [[nodiscard]] std::vector<api::MasterStatus> status() const override { return {}; }

  Value pillar = Value::map();
  Duration delay{};
  int returns_to_lose = 0;
  Value::List received;

 private:
  io::Loop& loop_;
  io::Mailbox mailbox_;
  std::deque<io::Timer> delayed_;
};

// It stands in for Python, and so does what it tells the group's state.
class Dispatch : public testing::Test, public python::Python {
 protected:
  struct Handed {
    python::Job job;
    std::function<void(Result<pid_t>)> on_forked;
  };

  Dispatch() { static_cast<void>(std::signal(SIGPIPE, SIG_IGN)); }

  // Also a restart: the state directory stays.
  void start(bool cleanly = true) {
    if (dispatcher && cleanly) dispatcher->executor().stop();
    dispatcher.reset();
    groups.reset();
    spool.reset();
    handed.clear();
    spool_options.directory = directory / "spool";
    spool = std::make_unique<spool::Spool>(loop, masters, spool_options);
    groups = std::make_unique<minion::Groups>(loop, masters, minion_options);
    dispatcher =
        std::make_unique<Dispatcher>(loop, masters, sender, *spool, *groups, *this, options);
    connect("a");
  }
  void start_fresh() {
    start();
    snapshot();
  }
  void connect(const std::string& master) {
    masters.connect({.group = "g", .master = master});
    groups->tell("g",
                 [&](minion::State& state, MonoTime now) { state.handle_connected(master, now); });
    dispatcher->connected({.group = "g", .master = master});
  }
  // Ends the refresh that is under way.
  void snapshot(Value pillar = Value::map()) {
    Value verdicts = Value::map();
    for (const char* name :
         {"test.ping", "test.echo", "cmd.run", "saltutil.kill_job", "saltutil.kill_all_jobs"}) {
      verdicts.set(name, true);
    }
    groups->tell("g", [&](minion::State& state, MonoTime now) {
      std::ignore = state.handle_python_pillar(pillar, now);
      state.handle_report({.grains = Value::map({{"os", "Debian"}}), .verdicts = verdicts}, now);
      state.handle_refresh_ended({}, now);
    });
  }
  void begin_refresh() {
    groups->tell("g", [](minion::State& state, MonoTime now) { state.handle_refresh_begun(now); });
  }

  void run(python::Job job, std::function<void(Result<pid_t>)> on_forked) override {
    handed.push_back({std::move(job), std::move(on_forked)});
  }
  void match(const std::string& /*group*/, Value /*load*/,
             std::function<void(Result<bool>)> on_answer) override {
    match_answer = std::move(on_answer);
  }
  const python::Job& await_handed(size_t count) {
    wait_for([this, count] { return handed.size() >= count; });
    return handed.at(count - 1).job;
  }
  // As a job's process does. This test's own stands in for it.
  std::optional<python::Leave> ask_leave(const python::Job& job, pid_t pid = getpid()) {
    const auto answer = std::make_shared<std::optional<python::Leave>>();
    dispatcher->executor().ask_leave(
        {job.key, job.attempt, pid, [answer](python::Leave leave) { *answer = leave; }});
    wait_for([answer] { return answer->has_value(); });
    return *answer;
  }
  void leave_word(const python::Job& job, const char* field, const Value& word) {
    leave_file(
        spool::new_uid(),
        Value::map({{"version", 1}, {"job", job.key}, {"attempt", job.attempt}, {field, word}}));
  }
  void leave_result(const python::Job& job, const Value& answer) {
    leave_word(job, "load", Value::map({{"jid", job.load["jid"]}, {"return", answer}}));
  }
  [[nodiscard]] Value reasons() const {
    const Value list = dispatcher->executor().list();
    Value found = Value::list();
    for (const Value& job : list["jobs"].items()) found.push(job["reason"]);
    return found;
  }

  void publish(const char* jid, const char* function, Value::List arguments = {},
               const Value::Map& more = {}) {
    Value load = Value::map(
        {{"jid", jid}, {"fun", function}, {"arg", std::move(arguments)}, {"tgt", "web*"}});
    for (const auto& [key, value] : more) load.set(key.text(), value);
    dispatcher->published({"g", "a", load});
  }
  void redeliver(const char* jid, const Value::Map& changes = {}) {
    const int64_t now = to_unix_seconds(wall_now());
    Value original = Value::map(
        {{"tgt", "web*"}, {"tgt_type", "glob"}, {"published", now + 60}, {"deadline", now + 3600}});
    for (const auto& [key, value] : changes) original.set(key.text(), value);
    publish(
        jid, "test.echo", {"again"},
        {{"tgt", Value::list({"db01", "web01"})}, {"tgt_type", "list"}, {"holdfast", original}});
  }

  void wait_for(const std::function<bool()>& condition) {
    ASSERT_TRUE(loop.run_until(condition, 60s));
  }
  // A round trip through the spool's thread and the loop: what was going to happen, has.
  void settle() {
    for (int round = 0; round < 4; ++round) {
      bool back = false;
      spool->unfinished([&back](const auto&) { back = true; });
      wait_for([&back] { return back; });
    }
  }
  [[nodiscard]] Value::List with(std::string_view key, std::string_view text) const {
    Value::List found = masters.received;
    std::erase_if(found, [key, text](const Value& load) { return load[key].text() != text; });
    return found;
  }
  Value awaited(std::string_view key, std::string_view text, size_t count = 1) {
    wait_for([this, key, text, count] { return with(key, text).size() >= count; });
    const Value::List found = with(key, text);
    return found.size() >= count ? found[count - 1] : Value();
  }
  Value answer_to(const char* jid) { return awaited("jid", jid)["return"]; }
  Value ack_of(const char* jid, size_t count = 1) {
    return awaited("tag", cat("salt/job/", jid, "/ack/web01"), count)["data"];
  }
  void leave_file(const std::string& name, const Value& content) {
    ASSERT_TRUE(
        replace_file(cat(directory / "results/", name, kResultSuffix), wire::pack(content), 0600));
  }

  TemporaryDirectory directory;
  Options options{.id = "web01",
                  .state_dir = directory.path(),
                  .cachedir = directory / "cache",
                  .runner = cat(program_directory(), '/', kRunnerName)};
  io::Loop loop;
  ConfirmingMasters masters{loop};
  masters::Sender sender{loop, masters, "web01"};
  minion::Options minion_options{.id = "web01", .state_dir = directory.path()};
  spool::Options spool_options{.minion_id = "web01"};
  std::deque<Handed> handed;
  std::function<void(Result<bool>)> match_answer;
  std::unique_ptr<spool::Spool> spool;
  std::unique_ptr<minion::Groups> groups;
  std::unique_ptr<Dispatcher> dispatcher;
};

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
                     [] { return size_t{0}; }});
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
