#include "agent/python/event_bus.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/io/test_peer.h"
#include "base/testing.h"

namespace holdfast::python {
namespace {

std::string bare_event(std::string_view tag, const Value& data) {
  const Value body = Value::bytes(cat(tag, "\n\n", wire::pack(data)));
  return wire::pack(Value::map({{"head", Value::map()}, {"body", body}}));
}

class EventBusTest : public testing::Test {
 public:
  void listen(bool length_prefix) {
    ASSERT_TRUE(bus.listen({.pub_path = pub, .pull_path = pull, .length_prefix = length_prefix}));
  }
  // An event that reaches a reader proves that the bus has accepted it.
  void await(const io::TestPeer& reader) {
    ASSERT_TRUE(loop.run_until(
        [&] {
          bus.publish("hello", Value::map());
          return !reader.received().empty();
        },
        30s));
  }

  TemporaryDirectory directory;
  std::string pub = directory / "pub";
  std::string pull = directory / "pull";
  io::Loop loop;
  std::vector<std::string> heard;
  EventBus bus{loop, [this](const std::string& tag, const Value& data) {
                 heard.push_back(cat(tag, '=', data["n"].describe()));
               }};
};

TEST_F(EventBusTest, TakesEventsWithAndWithoutALengthAndPublishesThemInTheReadersForm) {
  const std::string first = bare_event("first", Value::map({{"n", 1}}));
  const std::string second = bare_event("second", Value::map({{"n", 2}}));
  for (const bool length_prefix : {false, true}) {
    heard.clear();
    listen(length_prefix);
    const io::TestPeer reader(loop, pub);
    await(reader);
    io::TestPeer old_writer(loop, pull);
    io::TestPeer new_writer(loop, pull);
    old_writer.write(first);
    new_writer.write(frame(second));
    const std::string expected = length_prefix ? frame(first) + frame(second) : first + second;
    EXPECT_TRUE(loop.run_until([&] { return reader.received().ends_with(expected); }, 30s));
    EXPECT_THAT(heard, testing::ElementsAre("first=1", "second=2"));
  }
}

TEST_F(EventBusTest, DisconnectsOnlyTheWriterOfNonsense) {
  listen(false);
  io::TestPeer good(loop, pull);
  for (const std::string& nonsense :
       {frame("\xc1"), frame(wire::pack(Value::map({{"body", "no tag"}}))),
        std::string("\x7fxxx")}) {
    io::TestPeer bad(loop, pull);
    bad.write(nonsense);
    EXPECT_TRUE(loop.run_until([&] { return bad.ended(); }, 30s));
  }
  good.write(bare_event("fine", Value::map({{"n", 3}})));
  ASSERT_TRUE(loop.run_until([&] { return !heard.empty(); }, 30s));
  EXPECT_THAT(heard, testing::ElementsAre("fine=3"));
}

TEST_F(EventBusTest, ActsOnlyOnEventsWithTheTokenAndShowsItToNoReader) {
  ASSERT_TRUE(bus.listen({.pub_path = pub, .pull_path = pull, .token = "secret"}));
  const io::TestPeer reader(loop, pub);
  await(reader);
  io::TestPeer writer(loop, pull);
  writer.write(bare_event("none", Value::map({{"n", 1}})));
  writer.write(bare_event("no map", Value::list()));
  for (const Value& wrong : {Value("secreT"), Value("secret2"), Value(""), Value(true), Value()}) {
    writer.write(bare_event("wrong", Value::map({{"n", 2}, {"_ipc_token", wrong}})));
  }
  writer.write(bare_event("right", Value::map({{"_ipc_token", "secret"}, {"n", 3}})));

  const std::string last = bare_event("right", Value::map({{"n", 3}}));
  ASSERT_TRUE(loop.run_until([&] { return reader.received().ends_with(last); }, 30s));
  EXPECT_THAT(heard, testing::ElementsAre("right=3"));
  EXPECT_THAT(reader.received(), testing::HasSubstr(bare_event("none", Value::map({{"n", 1}}))));
  EXPECT_THAT(reader.received(), testing::Not(testing::HasSubstr("secre")));
}

TEST_F(EventBusTest, DisconnectsAReaderThatFallsTooFarBehind) {
  listen(false);
  const io::TestPeer reader(loop, pub);
  await(reader);
  const Value large = Value::map({{"n", std::string(EventBus::kMaxBacklogBytes / 2, 'x')}});
  for (int i = 0; i < 4; ++i) bus.publish("large", large);
  EXPECT_TRUE(loop.run_until([&] { return reader.ended(); }, 30s));
}

TEST_F(EventBusTest, KeepsAReaderThatIsBehindByLessThanTheLimit) {
  listen(false);
  const io::TestPeer reader(loop, pub);
  await(reader);
  bus.publish("large", Value::map({{"n", std::string(EventBus::kMaxBacklogBytes - 4096, 'x')}}));
  bus.publish("last", Value::map({{"n", 1}}));
  const auto has_last = [&] {
    const std::string& all = reader.received();
    return all.size() > 100 && all.find("last\n\n", all.size() - 100) != std::string::npos;
  };
  EXPECT_TRUE(loop.run_until(has_last, 60s));
  EXPECT_FALSE(reader.ended());
}

}  // namespace
}  // namespace holdfast::python
