// Routing and order, with the real store and thread behind a stand-in for the link.
#include "agent/spool/spool.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "agent/spool/offline_events.h"
#include "agent/spool/test_spool.h"
#include "agent/wire/crypto.h"
#include "agent/wire/msgpack.h"
#include "base/file.h"
#include "base/io/mailbox.h"

namespace holdfast::spool {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using LinkError = api::RequestError::Kind;

// Masters a and b fail over to each other, and z is a group of its own.
class ScriptedMasters : public api::Masters {
 public:
  // None leaves the request unanswered.
  using Script = std::function<std::optional<api::Reply>(const std::string& subject)>;

  explicit ScriptedMasters(io::Loop& loop) : mailbox_(loop) {}

  void connect(const std::string& name) {
    connected_.fire({.group = group_of(name), .master = name});
  }
  void disconnect(const std::string& name, bool draining = false) {
    disconnected_.fire({.group = group_of(name), .master = name, .draining = draining});
  }

  api::Handle request(api::Request request, std::function<void(api::Reply)> on_reply) override {
    const bool result = request.load["cmd"].text() == "_return";
    const std::string subject = subject_of(result ? Kind::kResult : Kind::kEvent, request.load);
    received[request.master].push_back(subject);
    loads[subject].push_back(request.load);
    const auto wanted = std::make_shared<bool>(true);
    if (const auto reply = script ? script(subject) : confirmation()) {
      mailbox_.post([wanted, on_reply, answer = *reply] {
        if (*wanted) on_reply(answer);
      });
    }
    return api::Handle([wanted] { *wanted = false; });
  }
  api::Handle hold(const std::string& /*master*/) override {
    ++holds;
    return api::Handle([this] { --holds; });
  }
  Result<std::string> sign(std::string_view message) override { return std::string(message); }
  void sign_in_again() override {}
  [[nodiscard]] std::vector<api::GroupNames> groups() const override {
    return {{"site", {"a", "b"}}, {"other", {"z"}}};
  }
  [[nodiscard]] std::vector<api::MasterStatus> status() const override { return {}; }

  static api::Reply confirmation() { return wire::pack(Value()); }
  static api::Reply error(LinkError kind) { return tl::unexpected(api::RequestError{kind, "no"}); }

  Script script;
  std::map<std::string, std::vector<std::string>> received;  // By master.
  std::map<std::string, std::vector<Value>> loads;           // By subject.
  int holds = 0;

 private:
  static std::string group_of(const std::string& name) { return name == "z" ? "other" : "site"; }

  io::Mailbox mailbox_;
};

class Routing : public testing::Test {
 protected:
  Routing() {
    std::ignore = log::configure({.stderr_level = log::Level::kQuiet});
    start();
  }

  void start() {
    spool.reset();
    spool = std::make_unique<Spool>(loop, masters, options);
  }
  [[nodiscard]] bool until(const std::function<bool()>& done) { return loop.run_until(done, 60s); }
  [[nodiscard]] bool drained() {
    return idle() && until([&] { return spool->status().messages == 0; });
  }
  // Lets everything run that is not waiting for a timer or an answer.
  [[nodiscard]] bool idle() {
    for (int turns = 0; turns < 8; ++turns) {
      bool answered = false;
      spool->unfinished([&answered](const auto&) { answered = true; });
      if (!until([&] { return answered; })) return false;
    }
    return true;
  }
  // What a master has received, once that is `count` messages.
  std::vector<std::string> at(const std::string& master, std::size_t count) {
    EXPECT_TRUE(until([&] { return masters.received[master].size() >= count; }) && idle());
    return masters.received[master];
  }

  TemporaryDirectory directory;
  io::Loop loop;
  ScriptedMasters masters{loop};
  Options options{.directory = directory.path(), .minion_id = "web01"};
  std::unique_ptr<Spool> spool;
};

TEST_F(Routing, SendsAResultToTheMasterThatAskedAfterItsAck) {
  for (const char* master : {"a", "z"}) masters.connect(master);
  spool->acknowledge(master_a(), "1", "cmd.run", "accepted");
  spool->finish(result_of("1"), {});
  ASSERT_TRUE(drained());
  EXPECT_THAT(masters.received["a"], ElementsAre("salt/job/1/ack/web01", "1"));
  EXPECT_THAT(masters.received["z"], IsEmpty());
  EXPECT_EQ(spool->status().delivered, 2);
  EXPECT_TRUE(idle());
  EXPECT_EQ(masters.holds, 0);
}

TEST_F(Routing, HoldsAResultBackUntilItsAckIsConfirmed) {
  masters.script = [](const auto&) { return std::nullopt; };
  masters.connect("a");
  spool->acknowledge(master_a(), "1", "cmd.run", "accepted");
  spool->finish(result_of("1"), {});
  spool->finish(result_of("2"), {});
  EXPECT_THAT(at("a", 2), ElementsAre("salt/job/1/ack/web01", "2"));
}

TEST_F(Routing, CopiesToTheSameGroupAfterTheGracePeriodAndStillOwesTheOriginal) {
  for (const char* master : {"b", "z"}) masters.connect(master);
  spool->finish(result_of("too young"), {});
  ASSERT_TRUE(idle());
  options.copy_after = 20ms;
  spool->reconfigure(options);
  spool->finish(result_of("1"), {});
  EXPECT_THAT(at("b", 1), ElementsAre("1"));
  masters.connect("a");
  masters.disconnect("b");
  ASSERT_TRUE(drained());
  EXPECT_THAT(masters.received["a"], ElementsAre("too young", "1"));
  EXPECT_THAT(masters.received["z"], IsEmpty());
  EXPECT_EQ(masters.loads["1"].at(0), masters.loads["1"].at(1));
}

TEST_F(Routing, SendsEventsToEveryGroupInOrderWithoutWaitingForAny) {
  masters.connect("z");
  for (const char* tag : {"1", "2", "3"}) spool->send_event({.tag = tag});
  EXPECT_THAT(at("z", 3), ElementsAre("1", "2", "3"));
  start();
  masters.connect("b");
  ASSERT_TRUE(drained());
  EXPECT_THAT(masters.received["b"], ElementsAre("1", "2", "3"));
}

TEST_F(Routing, LetsALiveJobOvertakeTheBacklogTakingItsAckAlong) {
  options.drain_rate = 0.001;
  start();
  for (const char* jid : {"old 1", "old 2", "old 3"}) spool->finish(result_of(jid), {});
  spool->acknowledge(master_a(), "live", "cmd.run", "accepted");
  ASSERT_TRUE(idle());
  masters.connect("a");
  ASSERT_THAT(at("a", 1), ElementsAre("old 1"));
  spool->finish(result_of("live"), {});
  EXPECT_THAT(at("a", 3), ElementsAre("old 1", "salt/job/live/ack/web01", "live"));
}

Value large_return() { return std::string(5 << 20, 'x'); }

class LargeResults : public Routing {
 protected:
  LargeResults() {
    masters.script = [](const std::string& subject) -> std::optional<api::Reply> {
      if (subject.starts_with("large")) return std::nullopt;
      return ScriptedMasters::confirmation();
    };
  }
};

TEST_F(LargeResults, HoldUpNoneOfTheBacklog) {
  for (const char* jid : {"large 1", "large 2"}) spool->finish(result_of(jid, large_return()), {});
  spool->finish(result_of("small"), {});
  ASSERT_TRUE(idle());
  masters.connect("a");
  EXPECT_THAT(at("a", 2), ElementsAre("large 1", "small"));
}

TEST_F(LargeResults, HoldUpNoLiveJob) {
  masters.connect("a");
  for (int number = 0; number < 9; ++number) {
    spool->finish(result_of(cat("large ", number), std::string(300'000, 'x')), {});
  }
  spool->finish(result_of("small"), {});
  EXPECT_THAT(at("a", 2), ElementsAre("large 0", "small"));
}

TEST_F(LargeResults, OfAScheduleHoldUpNoEventAndNoOtherResult) {
  masters.connect("a");
  spool->finish(result_of("large", large_return(), {"site"}), {});
  spool->send_event({.tag = "event", .to = {"site"}});
  spool->finish(result_of("small", "done", {"site"}), {});
  EXPECT_THAT(at("a", 3), ElementsAre("large", "event", "small"));
}

TEST_F(Routing, SendsLargeResultsOfEveryLaneInTurnAndHoldsADrainingMasterForAll) {
  masters.connect("b");
  masters.connect("a");
  masters.disconnect("b", true);
  std::vector<int> holds_when_sent;
  masters.script = [&](const std::string& subject) {
    if (subject.starts_with("b")) holds_when_sent.push_back(masters.holds);
    return ScriptedMasters::confirmation();
  };
  for (const char* jid : {"b1", "b2"})
    spool->finish(result_of(jid, large_return(), {"site", "b"}), {});
  spool->finish(result_of("a1", large_return()), {});
  spool->finish(result_of("scheduled", large_return(), {"site"}), {});
  ASSERT_TRUE(drained());
  EXPECT_THAT(masters.received["a"], testing::UnorderedElementsAre("a1", "scheduled"));
  EXPECT_THAT(holds_when_sent, ElementsAre(testing::Gt(0), testing::Gt(0)));
}

TEST_F(Routing, GoesOnPastWhatAMasterRefuses) {
  masters.script = [](const std::string& subject) -> api::Reply {
    return wire::pack(subject.starts_with("bad") ? Value(false) : Value());
  };
  for (const char* name : {"bad", "good"}) {
    spool->finish(result_of(name), {});
    spool->send_event({.tag = cat(name, " event"), .to = {"site"}});
  }
  masters.connect("a");
  ASSERT_TRUE(until([&] { return spool->status().delivered == 2; }) && idle());
  EXPECT_EQ(spool->status().messages, 2);
}

TEST_F(Routing, KeepsOrderThroughALostAnswerButNotForEver) {
  masters.script = [](const std::string& subject) {
    return subject == "bad" ? ScriptedMasters::error(LinkError::kInterrupted)
                            : ScriptedMasters::confirmation();
  };
  for (const char* tag : {"bad", "good"}) spool->send_event({.tag = tag, .to = {"site"}});
  masters.connect("a");
  const std::vector<std::string> seen = at("a", 4);
  EXPECT_THAT(std::vector(seen.begin(), seen.begin() + 4),
              ElementsAre("bad", "bad", "bad", "good"));
}

TEST_F(Routing, HoldsADrainingMasterUntilItHasItsResult) {
  masters.connect("b");
  masters.connect("a");
  masters.disconnect("b", true);
  int holds_when_sent = 0;
  masters.script = [&](const std::string&) {
    holds_when_sent = masters.holds;
    return ScriptedMasters::confirmation();
  };
  spool->finish(result_of("1", "done", {"site", "b"}), {});
  EXPECT_THAT(at("b", 1), ElementsAre("1"));
  EXPECT_EQ(holds_when_sent, 1);
  spool->send_event({.tag = "event", .to = {"site"}});
  EXPECT_THAT(at("a", 1), ElementsAre("event"));
  EXPECT_EQ(masters.holds, 0);
}

TEST_F(Routing, ExpiresUnaskedAndTellsTheMasterWhenItIsBack) {
  options.max_age = 20ms;
  start();
  spool->finish(result_of("1"), {});
  // The result, and then the failure in its place.
  ASSERT_TRUE(until([&] { return spool->status().dropped["expired"] == 2; }));
  options.max_age = 1h;
  spool->reconfigure(options);
  for (const char* master : {"a", "z"}) masters.connect(master);
  EXPECT_THAT(at("a", 1), ElementsAre("holdfast/minion/web01/dropped"));
  EXPECT_THAT(masters.received["z"], IsEmpty());
}

TEST_F(Routing, SignsKindIdSubjectUidTimeAndDigest) {
  masters.connect("a");
  JobResult result = result_of("7", "hi");
  result.load.set("retcode", 0);
  spool->finish(result, {});
  ASSERT_TRUE(drained());
  const Value field = masters.loads["7"].at(0)["holdfast"];
  const std::string digest = to_hex(wire::sha256(std::string("\x93\xc4\x02hi\x00\xc0", 7)));
  EXPECT_EQ(field["digest"].text(), digest);
  EXPECT_EQ(field["uid"].text(), result.uid);
  EXPECT_EQ(wire::from_base64(field["sig"].text()),
            wire::pack(Value::list({"holdfast-1", "return", "web01", "7", result.uid, field["time"],
                                    digest}),
                       wire::Strings::kAllBytes));
}

TEST_F(Routing, TakesInWhatWasSentWhileNoDaemonRanOnceAndInOrder) {
  spool.reset();
  std::vector<std::string> tags;
  for (int number = 70; number > 0; --number) {
    tags.push_back(cat(number));
    const Event event{.tag = tags.back(), .data = Value::map(), .uid = new_uid()};
    ASSERT_TRUE(offline_events::post(directory.path(), event));
    if (number == 1) {
      ASSERT_TRUE(offline_events::post(directory.path(), event));
    }
  }
  ASSERT_TRUE(create_file(directory / "inbox/0-x.event1", "garbage", 0600));
  start();
  masters.connect("z");
  EXPECT_EQ(at("z", tags.size()), tags);
  EXPECT_THAT(list_directory(directory / "inbox").value(), ElementsAre("0-x.event1.damaged"));
}

TEST_F(Routing, AnswersFromMemoryUntilItsDirectoryCanBeMade) {
  options.directory = directory / "file/spool";
  ASSERT_TRUE(create_file(directory / "file", "", 0600));
  start();
  std::optional<bool> durable;
  spool->finish(result_of("1"), [&durable](bool stored) { durable = stored; });
  masters.connect("a");
  EXPECT_THAT(at("a", 1), ElementsAre("1"));
  EXPECT_EQ(durable, false);
  std::filesystem::remove(directory / "file");
  EXPECT_TRUE(until([&] { return spool->status().durable; }));
}

TEST_F(Routing, CommitsWhatWasAskedBeforeItStops) {
  spool->finish(result_of("1"), [](bool) { FAIL() << "called after the end"; });
  start();
  masters.connect("a");
  EXPECT_THAT(at("a", 1), ElementsAre("1"));
}

TEST_F(Routing, DropsEventsAndRefusesJobsOnceTooManyCallsWaitForTheDisk) {
  ASSERT_TRUE(idle());
  // The loop does not run meanwhile, so none of these counts as done.
  for (int i = 1; i < 50'000; ++i) spool->unfinished({});
  for (int i = 0; i < 1000; ++i) spool->send_event({.tag = cat(i), .to = {"site", ""}});
  std::string refusal;
  spool->accept({.key = key_of(published("1"))},
                [&](const Admission& admission) { refusal = admission.reason; });
  ASSERT_TRUE(idle());
  EXPECT_EQ(refusal, "50000 changes wait for the spool's disk");
  EXPECT_EQ(spool->status().messages, 1);
  EXPECT_EQ(spool->status().dropped["full"], 999);
}

TEST(OperatorEvents, AreChecked) {
  const auto problem = [](const std::string& tag, const Value& data) {
    const Result<> checked = offline_events::check({.tag = tag, .data = data});
    return checked ? "" : checked.error().message;
  };
  EXPECT_EQ(problem("app/déployé", Value::map()), "");
  EXPECT_THAT(problem("", Value::map()), testing::HasSubstr("tag"));
  EXPECT_THAT(problem("a\n\nb", Value::map()), testing::HasSubstr("control"));
  EXPECT_THAT(problem("a", Value::list()), testing::HasSubstr("object"));
  EXPECT_THAT(problem("a", Value::map({{"x", std::string(offline_events::kMaxDataBytes, 'x')}})),
              testing::HasSubstr("limit"));
}

}  // namespace
}  // namespace holdfast::spool
