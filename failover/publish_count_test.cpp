#include "failover/publish_count.h"

#include <gtest/gtest.h>

namespace holdfast::failover {
namespace {

class PublishCountTest : public testing::Test {
 protected:
  static constexpr Duration kInterval = 70s;

  // Waits for the next question, and answers it a second later.
  bool misses(std::optional<uint64_t> count) {
    const MonoTime began = now;
    while (!watch.should_ask(kInterval, now)) now += 1s;
    waited = now - began;
    now += 1s;
    return watch.handle_answer(count, now - 1s, now);
  }

  MonoTime now{1h};
  Duration waited{};
  PublishCount watch;
};

TEST_F(PublishCountTest, AQuietMasterIsNoAlarm) {
  for (int round = 0; round < 5; ++round) EXPECT_FALSE(misses(7));
  EXPECT_EQ(waited, 3 * kInterval - 1s);
}

TEST_F(PublishCountTest, APublishThatHasNotComeAfterTheGraceIsMissedOnce) {
  EXPECT_FALSE(misses(7));
  EXPECT_FALSE(misses(8));
  EXPECT_TRUE(misses(8));
  EXPECT_EQ(waited, kInterval);
  EXPECT_FALSE(misses(8));
  EXPECT_FALSE(misses(8));
}

TEST_F(PublishCountTest, APublishMayBeLateOrOvertakeAnAnswer) {
  EXPECT_FALSE(misses(7));
  watch.handle_publish(now - 500ms);
  EXPECT_FALSE(misses(8));
  EXPECT_FALSE(misses(8));
  EXPECT_FALSE(misses(9));
  watch.handle_publish(now + kInterval / 2);
  EXPECT_FALSE(misses(9));
  EXPECT_FALSE(misses(9));
}

TEST_F(PublishCountTest, ACountThatStartsAgainIsNoAlarm) {
  EXPECT_FALSE(misses(7));
  EXPECT_FALSE(misses(0));
  EXPECT_FALSE(misses(0));
}

TEST_F(PublishCountTest, AMasterThatCannotTellIsAskedOnceForEachSignIn) {
  EXPECT_FALSE(misses(std::nullopt));
  EXPECT_FALSE(watch.should_ask(kInterval, now + 1000h));
  watch.handle_signed_in();
  EXPECT_TRUE(watch.should_ask(kInterval, now));
}

}  // namespace
}  // namespace holdfast::failover
