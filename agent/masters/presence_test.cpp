#include "agent/masters/presence.h"

#include <gtest/gtest.h>

#include "agent/masters/fake_masters.h"
#include "agent/wire/msgpack.h"
#include "base/testing.h"

namespace holdfast::masters {
namespace {

class Greeting : public testing::Test {
 protected:
  const Value& awaited(size_t number) {
    EXPECT_TRUE(loop.run_until([this, number] { return fake.asked().size() > number; }, 60s));
    return fake.asked().at(number).request.load;
  }

  io::Loop loop;
  FakeMasters fake{{{"site", {"a"}}}};
  Sender sender{loop, fake, "web01"};
  Value condition = Value::map({{"results_waiting", 0}});
  Presence presence{loop,
                    fake,
                    sender,
                    {"1.2.3", 5ms, [] { return Value(7); }, [this] { return condition; }, 3ms},
                    1};
};

TEST_F(Greeting, SaysHelloUntilItIsConfirmedAndThenThatItIsPresent) {
  fake.connect({.group = "site", .master = "a"});
  const Value hello = awaited(0);
  EXPECT_EQ(hello["tag"], "holdfast/minion/web01/hello");
  EXPECT_EQ(hello["data"]["version"], "1.2.3");
  EXPECT_EQ(hello["data"]["complete_since"], 7);
  fake.asked()[0].answer(tl::unexpected(api::RequestError{api::RequestError::Kind::kInterrupted}));
  EXPECT_EQ(awaited(1), hello);
  fake.asked()[1].answer(wire::pack(Value()));
  EXPECT_EQ(awaited(2)["tag"], "holdfast/minion/web01/present");
  Value again = hello["data"];
  again.set("sequence", 2);
  EXPECT_EQ(awaited(2)["data"], again);
}

// With no `present` of its own accord.
class Quiet : public Greeting {
 protected:
  Quiet() {
    presence.set_interval(0s);
    fake.connect({.group = "site", .master = "a"});
    awaited(0);
    confirm(0);
  }
  void confirm(size_t number) { fake.asked()[number].answer(wire::pack(Value())); }
  void answer(double listening_seconds) {
    const Value told =
        Value::map({{"fleet_size", 900}, {"workers", 8}, {"listening_seconds", listening_seconds}});
    fake.publish({"site", "a", Value::map({{kAnswerKey, told}})});
  }
};

TEST_F(Quiet, TellsOfAChangeInItsCondition) {
  condition.set("results_waiting", 3);
  EXPECT_EQ(awaited(1)["tag"], "holdfast/minion/web01/present");
  EXPECT_EQ(awaited(1)["data"]["results_waiting"], 3);
}

TEST_F(Quiet, AnswersTheRollCallOnlyIfTheExtensionMissedItsHello) {
  answer(3600);
  loop.run_until([] { return false; }, 20ms);
  EXPECT_EQ(fake.asked().size(), 1U);
  answer(0);
  EXPECT_EQ(awaited(1)["data"]["fleet"], Value::map({{"fleet_size", 900}, {"workers", 8}}));
}

TEST_F(Quiet, KeepsUpTheOldPaceUntilTheMasterHasHeardOfTheNew) {
  fake.set_probe_interval(40s);
  EXPECT_EQ(awaited(1)["data"]["probe_interval"], 40.0);
  EXPECT_EQ(fake.trail_interval(), 0s);
  confirm(1);
  EXPECT_TRUE(loop.run_until([this] { return fake.trail_interval() == 40s; }, 60s));
}

TEST_F(Quiet, SaysGoodbyeAtAStop) {
  bool done = false;
  presence.say_goodbye("reboot", [&done] { done = true; });
  EXPECT_EQ(awaited(1)["tag"], "holdfast/minion/web01/goodbye");
  EXPECT_EQ(awaited(1)["data"]["reason"], "reboot");
  EXPECT_EQ(awaited(1)["data"]["run"], awaited(0)["data"]["run"]);
  EXPECT_FALSE(done);
  confirm(1);
  EXPECT_TRUE(loop.run_until([&done] { return done; }, 60s));
}

TEST_F(Greeting, EndsWithItsConnection) {
  fake.connect({.group = "site", .master = "a"});
  awaited(0);
  fake.disconnect({.group = "site", .master = "a"});
  EXPECT_TRUE(fake.asked()[0].cancelled);
}

}  // namespace
}  // namespace holdfast::masters
