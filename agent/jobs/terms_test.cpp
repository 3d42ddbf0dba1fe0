// Jobs that may wait: in order, once, and in time.

#include "agent/jobs/terms.h"

#include <gmock/gmock.h>

#include "agent/jobs/test_dispatch.h"
#include "base/io/process.h"

namespace holdfast::jobs {
namespace {

class MayWait : public Dispatch {
 protected:
  // The master's clock is a month behind ours.
  static double masters_time() { return to_seconds(wall_now().time_since_epoch() - 24h * 30); }
  static Value times(double lifetime, const Value::Map& more) {
    const double now = masters_time();
    Value map = Value::map({{"published", now}, {"now", now}, {"deadline", now + lifetime}});
    for (const auto& [key, value] : more) map.set(key.text(), value);
    return map;
  }
  void publish_marked(const char* jid, const char* function = "test.echo",
                      const Value::Map& mark = {}, double lifetime = 3600) {
    publish(jid, function, {"first"},
            {{"metadata", Value::map({{"holdfast_delivery", times(lifetime, mark)}})}});
  }
  void send_again(const char* jid, const char* function = "test.echo", const Value::Map& more = {},
                  double lifetime = 3600) {
    publish(jid, function, {"first"}, {{"holdfast", times(lifetime, more)}});
  }
  void pass_verdict(const char* jid, bool may_start, const char* minion = "web01") {
    const Value verdict =
        Value::map({{"jid", jid}, {"may_start", may_start}, {"minions", Value::list({minion})}});
    publish("99", "test.true", {}, {{"holdfast_verdict", verdict}});
  }
  static Value::Map after(const char* jid, const Value& minions = {}) {
    return {{"after", Value::map({{jid, minions}})}};
  }
  [[nodiscard]] bool is_unanswered(const char* jid) {
    settle();
    return with("jid", jid).empty() && with("tag", cat("salt/job/", jid, "/ack/web01")).empty();
  }
  // As an earlier boot has left it in the ledger.
  void accept_before_the_reboot(const char* jid, double published) {
    const Value load =
        Value::map({{"jid", jid}, {"fun", "test.echo"}, {"arg", Value::list({"first"})}});
    const Duration sent = from_seconds(published);
    const Terms terms{sent, Lifetime{sent, sent + 1h, {"an earlier boot", time_since_boot() + 1h}}};
    spool->accept(
        {.key = spool::key_of(load), .origin = {"g", "a"}, .load = load, .terms = terms.to_value()},
        {});
  }
};

TEST_F(MayWait, TheMarkIsNotEchoedAndAQuickJobIsNotAcknowledged) {
  start_fresh();
  publish_marked("1", "test.echo", {{"ack", true}});
  publish("2", "test.echo", {"second"},
          {{"metadata", Value::map({{"ticket", 7}, {"holdfast_delivery", "garbage"}})}});
  publish_marked("3", "state.apply", {{"ack", true}});
  EXPECT_EQ(awaited("jid", "1").find("metadata"), nullptr);
  EXPECT_EQ(awaited("jid", "2")["metadata"], Value::map({{"ticket", 7}}));
  EXPECT_EQ(ack_of("3")["state"], "accepted");
  EXPECT_THAT(with("tag", "salt/job/1/ack/web01"), testing::IsEmpty());
}

TEST_F(MayWait, AJobIsLeftForItsTurnByTheMinionsThatAreBehind) {
  start_fresh();
  publish_marked("1", "test.echo", {{"behind", Value::list({"db01", "web01"})}});
  publish_marked("2", "test.echo", {{"behind", Value::list({"db01"})}});
  EXPECT_EQ(answer_to("2"), "first");
  EXPECT_TRUE(is_unanswered("1"));
  send_again("1");
  EXPECT_EQ(answer_to("1"), "first");
}

TEST_F(MayWait, AJobFollowsOnlyWhatCameByItsFirstPublishOrHasEnded) {
  start_fresh();
  publish_marked("1", "test.echo", after("unseen"));
  publish_marked("2", "test.echo", after("1", Value::list({"web01"})));
  publish_marked("3", "test.echo", after("unseen", Value::list({"db01"})));
  publish_marked("4", "test.echo", after("3"));
  EXPECT_EQ(answer_to("4"), "first");
  EXPECT_TRUE(is_unanswered("1") && is_unanswered("2"));

  send_again("5", "state.apply");
  ask_leave(await_handed(1));
  publish_marked("6", "test.echo", after("5"));
  leave_result(await_handed(1), "applied");
  EXPECT_EQ(answer_to("5"), "applied");
  publish_marked("7", "test.echo", after("5"));
  EXPECT_EQ(answer_to("7"), "first");
  EXPECT_TRUE(is_unanswered("6"));
}

TEST_F(MayWait, AStateRunThatYieldsKeepsItsPlaceAndNoSlot) {
  options.limits.max_processes = 1;
  start_fresh();
  send_again("1", "state.apply");
  publish_marked("2");
  // More often than a launch may fail.
  for (size_t attempt = 1; attempt <= Lifecycle::kMostLaunches + 1; ++attempt) {
    EXPECT_TRUE(await_handed(attempt).may_wait);
    const auto child =
        io::Process::spawn(loop, {.program = "sleep", .arguments = {"sleep", "60"}}, {});
    ASSERT_TRUE(child);
    handed.back().on_forked(child->pid());
    leave_word(await_handed(attempt), "state", "yields");
    wait_for([this] { return reasons() == Value::list({"state_run", "earlier_job"}); });
    publish("3", "cmd.run", {"echo past"});
    EXPECT_EQ(answer_to("3"), "past");
    child->signal(SIGKILL);
  }
  EXPECT_TRUE(is_unanswered("2"));
  EXPECT_EQ(ask_leave(await_handed(Lifecycle::kMostLaunches + 2)), python::Leave::kGiven);
  EXPECT_EQ(answer_to("2"), "first");
}

TEST_F(MayWait, ALifetimeEndsWhileTheJobWaitsAlsoAcrossARestart) {
  start();
  send_again("1", "test.echo", {}, 0.3);
  send_again("2");
  EXPECT_EQ(ack_of("2")["state"], "accepted");
  start();
  wait_for([this] {
    const Value::List acks = with("tag", "salt/job/1/ack/web01");
    return !acks.empty() && acks.back()["data"]["state"] == "expired";
  });
  snapshot();
  pass_verdict("2", true);
  EXPECT_EQ(answer_to("2"), "first");
  masters.received.clear();
  send_again("1");
  EXPECT_EQ(ack_of("1")["state"], "expired");
  EXPECT_THAT(with("jid", "1"), testing::IsEmpty());
}

TEST_F(MayWait, AfterARebootAJobGoesBackToTheMasterAndIsNotOvertaken) {
  start();
  accept_before_the_reboot("1", masters_time());
  start_fresh();
  EXPECT_EQ(ack_of("1")["state"], "deferred");
  const double published = masters_time();
  publish_marked("2");
  EXPECT_EQ(ack_of("2")["state"], "deferred");
  EXPECT_THAT(with("cmd", "_return"), testing::IsEmpty());
  send_again("1", "test.echo", {{"published", published}});
  send_again("2", "test.echo", {{"published", published}});
  EXPECT_EQ(awaited("cmd", "_return", 1)["jid"], "1");
  EXPECT_EQ(awaited("cmd", "_return", 2)["jid"], "2");
}

TEST_F(MayWait, ADeferredJobWhoseLifetimeIsOverHoldsNoneBack) {
  start();
  accept_before_the_reboot("1", masters_time() - 7200);
  start_fresh();
  publish_marked("2");
  EXPECT_EQ(answer_to("2"), "first");
}

TEST_F(MayWait, ARecallEndsOnlyAJobThatHasNoLeaveYet) {
  options.limits.max_processes = 2;
  start_fresh();
  for (const char* jid : {"1", "2", "3"}) publish_marked(jid, "pkg.upgrade");
  ASSERT_EQ(ask_leave(await_handed(1)), python::Leave::kGiven);
  const python::Job launched = await_handed(2);
  pass_verdict("3", false, "db01");
  for (const char* jid : {"1", "2"}) pass_verdict(jid, false);
  EXPECT_EQ(ack_of("2")["state"], "recalled");
  EXPECT_EQ(ask_leave(launched), python::Leave::kNever);
  EXPECT_EQ(ask_leave(await_handed(3)), python::Leave::kGiven);
  leave_result(await_handed(1), "upgraded");
  EXPECT_EQ(answer_to("1"), "upgraded");
  start_fresh();
  send_again("2", "pkg.upgrade");
  EXPECT_EQ(ack_of("2", 2)["state"], "expired");
  EXPECT_THAT(with("jid", "2"), testing::IsEmpty());
  EXPECT_THAT(with("jid", "99"), testing::IsEmpty());
}

TEST_F(MayWait, ARecallHoldsForAJobWhoseTargetIsNotJudgedYet) {
  start();
  send_again("1", "test.echo", {{"tgt", "os:Debian"}, {"tgt_type", "grain"}});
  ASSERT_EQ(dispatcher->status()["unmatched"], 1);
  pass_verdict("1", false);
  snapshot();
  EXPECT_EQ(ack_of("1", 2)["state"], "recalled");
  EXPECT_THAT(with("jid", "1"), testing::IsEmpty());
}

TEST_F(MayWait, AfterAGapTheMasterIsAskedBeforeAJobStarts) {
  for (const bool restarts : {false, true}) {
    const char* cancelled = restarts ? "3" : "1";
    const char* wanted = restarts ? "4" : "2";
    start();
    for (const char* jid : {cancelled, wanted}) send_again(jid);
    EXPECT_EQ(ack_of(wanted)["state"], "accepted");
    settle();
    restarts ? start() : connect("a");
    snapshot();
    for (const char* jid : {cancelled, wanted}) {
      EXPECT_EQ(ack_of(jid, 2)["reason"], "awaits_master");
    }
    EXPECT_EQ(reasons(), Value::list({"awaits_master", "awaits_master"}));
    pass_verdict(wanted, true);
    pass_verdict(cancelled, false);
    EXPECT_EQ(answer_to(wanted), "first");
    EXPECT_EQ(ack_of(cancelled, 3)["state"], "recalled");
    EXPECT_THAT(with("jid", cancelled), testing::IsEmpty());
    settle();
  }
}

TEST(Verdicts, AMasterThatGivesNoneCostsNoJob) {
  for (const auto& [lifetime, patience] : {std::pair(3600s, 30s), std::pair(10s, 5s)}) {
    Duration now = 100s;
    Plan plan;
    plan.may_start = false;
    Lifecycle lifecycle(
        {}, [&plan](const Job&) { return plan; }, "boot", [&now] { return now; }, 1);
    const Value load = Value::map({{"jid", "1"}, {"fun", "pkg.upgrade"}, {"arg", Value::list()}});
    lifecycle.handle_accepted(
        std::make_shared<const Job>(spool::key_of(load), spool::Destination{"g", "a"}, load, false,
                                    Terms{0s, Lifetime{0s, lifetime, {"boot", now + lifetime}}}));
    const Lifecycle::Entry& entry = lifecycle.entries().begin()->second;
    lifecycle.handle_connected("g");
    plan.may_start = true;
    now += 1s;
    lifecycle.handle_connected("g");
    lifecycle.handle_changed();
    EXPECT_EQ(entry.reason, JobReason::kAwaitsMaster);
    now = 100s + patience;
    EXPECT_EQ(lifecycle.next_expiry(), now);
    lifecycle.handle_changed();
    EXPECT_EQ(entry.reason, JobReason::kLaunching);
  }
}

TEST_F(MayWait, ATargetThatCannotBeJudgedNowIsNotRefused) {
  start();
  snapshot(Value::map({{"_errors", "a typo"}}));
  const Value::Map target{{"tgt", "role:db"}, {"tgt_type", "pillar"}};
  send_again("1", "test.echo", target);
  EXPECT_EQ(ack_of("1")["state"], "deferred");
  begin_refresh();
  snapshot(Value::map({{"role", "db"}}));
  send_again("1", "test.echo", target);
  EXPECT_EQ(answer_to("1"), "first");
}

TEST_F(MayWait, WithoutADiskAFirstPublishRunsAndARedeliveryIsDeferred) {
  ASSERT_TRUE(replace_file(directory / "spool", "in the directory's place", 0600));
  start_fresh();
  send_again("1");
  publish_marked("2");
  EXPECT_EQ(ack_of("1")["state"], "deferred");
  EXPECT_EQ(answer_to("2"), "first");
  EXPECT_THAT(with("jid", "1"), testing::IsEmpty());
}

}  // namespace
}  // namespace holdfast::jobs
