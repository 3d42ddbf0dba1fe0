// Dispatch with the real spool and runner, in orders of events that a scenario cannot arrange.

#include "agent/jobs/dispatcher.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>

#include "agent/jobs/runner/order.h"
#include "agent/wire/msgpack.h"
#include "base/clock.h"
#include "base/testing.h"

namespace holdfast::jobs {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// One group, "g", of the masters "a" and "b", which confirm whatever they get.
class ConfirmingMasters : public api::Masters {
 public:
  explicit ConfirmingMasters(io::Loop& loop) : mailbox_(loop) {}

  void connect(const api::ConnectEvent& event) { connected_.fire(event); }

  api::Handle request(api::Request request, std::function<void(api::Reply)> on_reply) override {
    const auto wanted = std::make_shared<bool>(true);
    mailbox_.post([this, wanted, load = std::move(request.load), on_reply = std::move(on_reply)] {
      if (!*wanted) return;
      const bool for_pillar = load["cmd"].text() == "_pillar";
      if (load["cmd"].text() == "_return" && returns_to_lose > 0) {
        --returns_to_lose;
        return on_reply(tl::unexpected(api::RequestError{api::RequestError::Kind::kInterrupted}));
      }
      received.push_back(load);
      on_reply(wire::pack(for_pillar ? pillar : Value()));
    });
    return api::Handle([wanted] { *wanted = false; });
  }
  api::Handle hold(const std::string& /*master*/) override { return {}; }
  Result<std::string> sign(std::string_view /*message*/) override { return "signature"; }
  void sign_in_again() override {}
  [[nodiscard]] std::vector<api::GroupNames> groups() const override { return {{"g", {"a", "b"}}}; }
  [[nodiscard]] std::vector<api::MasterStatus> status() const override { return {}; }

  Value pillar = Value::map();
  int returns_to_lose = 0;
  Value::List received;

 private:
  io::Mailbox mailbox_;
};

class Dispatch : public testing::Test {
 protected:
  struct Handed {
    supervisor::Job job;
    std::function<void(Result<pid_t>)> on_started;
  };

  Dispatch() { static_cast<void>(std::signal(SIGPIPE, SIG_IGN)); }

  // Also a restart: the state directory stays.
  void start() {
    if (dispatcher) dispatcher->executor().stop();
    dispatcher.reset();
    spool.reset();
    handed.clear();
    spool = std::make_unique<spool::Spool>(
        loop, masters, spool::Options{.directory = directory / "spool", .minion_id = "web01"});
    dispatcher = std::make_unique<Dispatcher>(loop, masters, *spool, python(), options);
    connect("a");
  }
  void start_fresh() {
    start();
    snapshot();
  }
  void connect(const std::string& master) {
    masters.connect({.group = "g", .master = master});
    dispatcher->connected({.group = "g", .master = master}, true);
  }
  void snapshot(Value pillar = Value::map()) {
    dispatcher->group("g").take_snapshot(
        {.has_pillar = true,
         .grains = Value::map({{"os", "Debian"}}),
         .pillar = std::move(pillar),
         .verdicts = {{"test.ping", true}, {"test.echo", true}, {"cmd.run", true}},
         .native_matching = true});
  }

  Python python() {
    return {.run =
                [this](auto job, auto done) {
                  handed.push_back({job, done});
                },
            .match = [this](const auto&, const auto&, auto done) { match_answer = done; },
            .refresh = [](const std::string&) {},
            .withdraw_unsent = [this] { return unsent; }};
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
  std::vector<Handed> handed;
  std::vector<std::string> unsent;
  std::function<void(Result<bool>)> match_answer;
  std::unique_ptr<spool::Spool> spool;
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
  dispatcher->connected({.group = "g", .master = "a"}, false);
  dispatcher->disconnected({.group = "g", .master = "a"});
  dispatcher->connected({.group = "g", .master = "a"}, false);
  awaited("tag", "salt/minion/web01/start", 2);
  settle();
  EXPECT_EQ(with("tag", "salt/minion/web01/start").size(), 2U);
}

TEST_F(Dispatch, AHungPythonEndsTheWaitWithinTheLastVerdicts) {
  options.refresh_timeout = 10ms;
  start_fresh();
  masters.pillar = Value::map({{"cmd_blacklist_glob", Value::list({"*"})}});
  dispatcher->group("g").refresh_begun();
  publish("1", "cmd.run", {"true"});
  publish("2", "test.true");
  EXPECT_THAT(std::string(answer_to("1").text()), HasSubstr("not permitted"));
  EXPECT_EQ(awaited("cmd", "_pillar")["grains"]["os"], "Debian");
  wait_for([this] { return handed.size() == 1; });
}

TEST_F(Dispatch, WithoutPythonAReloadEndsABlackoutInGrains) {
  options.configured_grains = Value::map({{"minion_blackout", true}});
  start();
  dispatcher->group("g").python_failed("it is not installed");
  publish("1", "test.echo", {"free"});
  EXPECT_THAT(std::string(answer_to("1").text()), HasSubstr("blackout"));
  options.configured_grains = Value::map();
  dispatcher->reconfigure(options);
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
  options.max_waiting = 1;
  start();
  publish("1", "test.echo", {"first"});
  publish("2", "test.echo", {"second"});
  EXPECT_THAT(std::string(answer_to("2").text()), HasSubstr("max_waiting"));
  snapshot();
  EXPECT_EQ(answer_to("1"), "first");
}

TEST_F(Dispatch, AQueuedJobIsFoundEvenThroughPython) {
  options.max_processes = 1;
  start_fresh();
  publish("1", "state.apply");
  publish("2", "state.apply");
  settle();
  publish("3", "saltutil.find_job", {"2"});
  ASSERT_EQ(handed.size(), 2U);
  const Value load = Value::map({{"jid", "3"}, {"return", Value::map()}});
  leave_file("f", Value::map({{"version", 1}, {"job", handed[1].job.key}, {"load", load}}));
  EXPECT_EQ(answer_to("3")["queued"], true);
}

TEST_F(Dispatch, AStopLosesNoJobThatHasNotBegun) {
  start_fresh();
  publish("1", "state.apply");
  wait_for([this] { return handed.size() == 1; });
  unsent = {handed[0].job.key};
  publish("2", "cmd.run", {"echo ran"});
  start_fresh();
  EXPECT_EQ(answer_to("2"), "ran");
  wait_for([this] { return handed.size() == 1; });
}

TEST_F(Dispatch, AJobOfAnEarlierBootIsLostThoughItsPidLives) {
  start_fresh();
  publish("1", "state.apply");
  wait_for([this] { return handed.size() == 1; });
  ProcessId process = ProcessId::of(getpid()).value_or(ProcessId());
  process.boot = "an earlier boot";
  spool->note_process(spool::key_of(handed[0].job.load), process.to_value());
  start_fresh();
  EXPECT_THAT(std::string(answer_to("1").text()), HasSubstr("the machine restarted"));
  EXPECT_THAT(handed, IsEmpty());
}

TEST_F(Dispatch, AParkedJobFreesItsSlotAndIsNotLost) {
  options.max_processes = 1;
  start_fresh();
  publish("1", "state.apply");
  publish("2", "cmd.run", {"echo next"});
  wait_for([this] { return handed.size() == 1; });
  const std::string key = handed[0].job.key;
  leave_file("p", Value::map({{"version", 1}, {"job", key}, {"state", "parked"}}));
  handed[0].on_started(std::numeric_limits<pid_t>::max());
  EXPECT_EQ(answer_to("2"), "next");
  EXPECT_EQ(dispatcher->status()["parked"], 1);
  const Value load = Value::map({{"jid", "1"}, {"return", "applied"}});
  leave_file("r", Value::map({{"version", 1}, {"job", key}, {"load", load}}));
  EXPECT_EQ(answer_to("1"), "applied");
}

TEST_F(Dispatch, ResultFilesThatCannotBeUsedAreKept) {
  start_fresh();
  const Value load = Value::map({{"jid", "req"}, {"return", "scheduled"}});
  leave_file("damaged", "not a map");
  leave_file("newer", Value::map({{"version", 2}, {"load", load}}));
  leave_file("usable", Value::map({{"version", 1}, {"load", load}}));
  EXPECT_EQ(answer_to("req"), "scheduled");
  settle();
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
