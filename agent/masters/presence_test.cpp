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
  Presence presence{loop, fake, sender, {"1.2.3", 5ms, [] { return Value(7); }}, 1};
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
  EXPECT_EQ(awaited(2)["data"], hello["data"]);
}

TEST_F(Greeting, EndsWithItsConnection) {
  fake.connect({.group = "site", .master = "a"});
  awaited(0);
  fake.disconnect({.group = "site", .master = "a"});
  EXPECT_TRUE(fake.asked()[0].cancelled);
}

}  // namespace
}  // namespace holdfast::masters
