#include "agent/spool/outbox.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "agent/spool/inspect.h"
#include "agent/spool/test_spool.h"
#include "agent/spool/test_vfs.h"

namespace holdfast::spool {
namespace {

using outbox::Outcome;
using std::chrono::days;
using testing::ElementsAre;
using testing::HasSubstr;

class Outbox : public testing::Test, public TestSpool {
 protected:
  Outbox() { open(); }
  void expire() {
    run([&] { outbox::expire(*storage, options); });
  }
};

TEST_F(Outbox, KeepsAnyValueAsItIs) {
  const Value odd = Value::map({{7, Value::bytes("\xff")}, {"when", Value::Extension{78, "x"}}});
  finish(result_of("1", odd));
  reboot();
  EXPECT_EQ(next_message().load["return"], odd);
}

TEST_F(Outbox, PutsOffARefusedMessageForLongerEachTime) {
  finish(result_of("bad"));
  finish(result_of("good"));
  const std::int64_t bad = next_message().envelope.id;
  settle(bad, Outcome::kRefused);
  EXPECT_EQ(next_message().envelope.subject, "good");
  settle(next_message().envelope.id);
  EXPECT_EQ(next().next_due, now.uptime + 5s);
  pass(5s);
  EXPECT_EQ(next_message().envelope.id, bad);
  settle(bad, Outcome::kRefused);
  EXPECT_EQ(next().next_due, now.uptime + 10s);
  for (int refusals = 0; refusals < 70; ++refusals) settle(bad, Outcome::kRefused);
  EXPECT_EQ(next().next_due, now.uptime + 30min);
}

TEST_F(Outbox, StillOwesAResultOnceItIsCopied) {
  const outbox::Route copies{master_a(), true};
  finish(result_of("1"));
  EXPECT_EQ(next(copies).next_due, now.uptime + 60s);
  pass(60s);
  settle(next_message(copies).envelope.id, Outcome::kConfirmed, true);
  EXPECT_FALSE(next(copies).message || next(copies).next_due);
  EXPECT_EQ(next_message().envelope.subject, "1");
}

TEST_F(Outbox, KeepsAResultWhoseCopyIsTooLargeForAnotherMaster) {
  const outbox::Route copies{master_a(), true};
  finish(result_of("1", "whole"));
  pass(60s);
  settle(next_message(copies).envelope.id, Outcome::kTooLarge, true);
  EXPECT_FALSE(next(copies).message || next(copies).next_due);
  EXPECT_EQ(next_message().load["return"].text(), "whole");
  EXPECT_EQ(dropped(drop_reason::kTooLarge), 0);
}

TEST_F(Outbox, AgesByRunningTimeAlone) {
  finish(result_of("1"));
  now.unix_seconds += std::int64_t{365} * 86400;
  pass(days(3));
  open();
  reboot();
  pass(days(3));
  expire();
  EXPECT_THAT(subjects(), ElementsAre("1"));
  now.unix_seconds = 0;
  pass(days(1));
  expire();
  EXPECT_THAT(next_message().load["return"].text(), HasSubstr("spool.max_age"));
  EXPECT_EQ(dropped(drop_reason::kExpired), 1);
  pass(days(7));
  expire();
  EXPECT_TRUE(subjects().empty());
}

TEST_F(Outbox, GivesUpCopiedResultsThenEventsThenResults) {
  options.max_messages = 3;
  finish(result_of("result"));
  add_event("event");
  finish(result_of("copied"));
  settle(3, Outcome::kConfirmed, true);
  finish(result_of("4"));
  EXPECT_THAT(subjects(), ElementsAre("result", "event", "4"));
  finish(result_of("5"));
  EXPECT_THAT(subjects(), ElementsAre("result", "4", "5"));
  for (const char* tag : {"flood 1", "flood 2", "flood 3"}) add_event(tag);
  EXPECT_THAT(subjects(), ElementsAre("4", "5", "flood 3"));
  EXPECT_EQ(dropped(drop_reason::kFull), 5);
}

TEST_F(Outbox, KeepsWithinItsBytes) {
  options.max_bytes = 25'000;
  for (const char* jid : {"1", "2", "3"}) finish(result_of(jid, std::string(10'000, 'x')));
  EXPECT_THAT(subjects(), ElementsAre("2", "3", "1"));
  for (int sent = 0; sent < 2; ++sent) settle(next_message().envelope.id);
  EXPECT_THAT(next_message().load["return"].text(), HasSubstr("the spool was full"));
}

TEST_F(Outbox, SendsNoFailureAfterAResultThatArrivedAfterAll) {
  options.max_bytes = 15'000;
  finish(result_of("1", std::string(10'000, 'x')));
  const Envelope on_its_way = next_message().envelope;
  finish(result_of("2", std::string(10'000, 'x')));
  ASSERT_THAT(subjects(), ElementsAre("2", "1"));
  run([&] { outbox::withdraw_failure(*storage, on_its_way); });
  EXPECT_THAT(subjects(), ElementsAre("2"));
}

TEST_F(Outbox, DropsOnlyTheUnreadableEventOfABatch) {
  const Value good = Value::map({{"tag", "good"}});
  const Value bad = Value::map({{"tag", "bad"}, {Value::list({1, 2}), "a tuple's value"}});
  const Value load = Value::map({{"events", Value::list({bad, good})}});
  run([&] { outbox::add(*storage, options, {.uid = new_uid()}, load, {master_a()}); });
  EXPECT_EQ(next_message().load["events"], Value::list({good}));
  EXPECT_EQ(dropped(drop_reason::kUnsendable), 1);
}

TEST_F(Outbox, ReturnsAFailureForAResultThatNoMasterCanRead) {
  finish(result_of("1", Value::list({Value::map({{Value::list({1, 2}), "a tuple's value"}})})));
  EXPECT_THAT(next_message().load["return"].text(), HasSubstr("a tuple for a key"));
  EXPECT_EQ(dropped(drop_reason::kUnsendable), 1);
}

TEST_F(Outbox, ReturnsAFailureForAResultThatCanNeverFit) {
  options.max_bytes = 10'000;
  finish(result_of("small"));
  finish(result_of("huge", std::string(10'000, 'x')));
  ASSERT_THAT(subjects(), ElementsAre("small", "huge"));
  settle(next_message().envelope.id);
  const Value load = next_message().load;
  EXPECT_THAT(load["return"].text(), HasSubstr("spool.max_bytes"));
  EXPECT_EQ(load["success"], Value(false));
  EXPECT_EQ(dropped(drop_reason::kTooLarge), 1);
}

TEST_F(Outbox, ReturnsAFailureOnceForAResultThatTheTransportCannotTake) {
  finish(result_of("huge", std::string(10'000, 'x')));
  settle(next_message().envelope.id, Outcome::kTooLarge);
  EXPECT_THAT(next_message().load["return"].text(), HasSubstr("transport"));
  settle(next_message().envelope.id, Outcome::kTooLarge);
  EXPECT_TRUE(subjects().empty());
}

TEST_F(Outbox, ReportsDropsOnceAndToTheirOwnGroupAlone) {
  finish(result_of("ours"));
  finish(result_of("theirs", "done", {"other", "z"}));
  for (const Value& id : Value::List{1, 2}) {
    run([&] { std::ignore = inspect::drop(*storage, Value::map({{"ids", Value::List(1, id)}})); });
  }
  reboot();
  for (int twice = 0; twice < 2; ++twice) {
    run([&] { outbox::report_drops(*storage, options, "site", {{"site", ""}}); });
  }
  ASSERT_THAT(subjects(), ElementsAre("holdfast/minion/web01/dropped"));
  const Value data = next_message({{"site", ""}}).load["data"];
  EXPECT_EQ(data["reasons"], Value::map({{"operator", 1}}));
  EXPECT_EQ(data["jids"], Value::list({"ours"}));
  EXPECT_EQ(dropped(drop_reason::kOperator), 2);
}

TEST_F(Outbox, NeverUsesAnIdAgain) {
  finish(result_of("1"));
  settle(1);
  reboot();
  finish(result_of("2"));
  EXPECT_EQ(next_message().envelope.id, 2);
}

TEST_F(Outbox, ListsByPageAndDropsAllOrNothing) {
  for (const char* jid : {"1", "2", "3"}) finish(result_of(jid));
  finish(result_of("4", "done", {"site", "b"}));
  const auto call = [&](auto command, const Value::Map& arguments) {
    return ask([&] { return command(*storage, arguments); }).value_or("failed");
  };
  const Value page = call(&inspect::list, {{"after", 1}, {"limit", 1}});
  EXPECT_EQ(page["messages"].items().at(0)["jid"], Value("2"));
  EXPECT_EQ(page["more"], Value(true));
  EXPECT_EQ(call(&inspect::show, {{"id", 3}})["load"]["return"], Value("done"));
  EXPECT_EQ(call(&inspect::drop, {{"ids", Value::list({1, 9})}}), Value("failed"));
  EXPECT_EQ(call(&inspect::drop, {})["dropped"], Value(0));
  EXPECT_EQ(call(&inspect::drop, {{"ids", Value::list({1, 1})}})["dropped"], Value(1));
  EXPECT_EQ(call(&inspect::drop, {{"master", "a"}})["dropped"], Value(2));
  EXPECT_THAT(subjects(), ElementsAre("4"));
  EXPECT_EQ(dropped(drop_reason::kOperator), 3);
}

// Pages read are the cost that could grow with the backlog, and unlike time they can be counted.
int reads_to_start_and_deliver_one(int backlog) {
  TestVfs vfs;
  TestSpool spool(TestVfs::kName);
  spool.options.max_messages = backlog;
  spool.open();
  spool.run([&] {
    for (int jid = 0; jid < backlog; ++jid) {
      ledger::finish(*spool.storage, spool.options, result_of(cat(jid)), {master_a()});
    }
  });
  spool.storage.reset();
  int reads = 0;
  vfs.before = [&reads](TestVfs::Operation operation) {
    reads += operation == TestVfs::Operation::kRead ? 1 : 0;
    return SQLITE_OK;
  };
  spool.open();
  spool.accept("new");
  spool.finish(result_of("new"));
  spool.run([&] {
    outbox::expire(*spool.storage, spool.options);
    ledger::forget_old_jobs(*spool.storage);
    EXPECT_TRUE(outbox::next_in_chain(*spool.storage, master_a(), "new").message);
  });
  EXPECT_EQ(spool.unfinished().size(), 0);
  EXPECT_TRUE(spool.next({master_a(), true}).next_due);
  spool.settle(spool.next_message().envelope.id);
  return std::exchange(reads, 0);
}

TEST(OutboxCost, HardlyGrowsWithTheBacklog) {
  EXPECT_LT(reads_to_start_and_deliver_one(10'000), 2 * reads_to_start_and_deliver_one(1'000));
}

}  // namespace
}  // namespace holdfast::spool
