#include "failover/crowd.h"

#include <gtest/gtest.h>

namespace holdfast::failover {
namespace {

using Step = Crowd::Step;

class CrowdTest : public testing::Test {
 protected:
  static constexpr Patience kPatience{30s, 330s};

  Duration arrive(Duration sign_in, Duration proof, bool possible = true) {
    crowd.handle_signing_in(kPatience, now);
    EXPECT_TRUE(crowd.handle_signed_in(kPatience, now += sign_in));
    return crowd.handle_proved(possible, now += proof);
  }
  Step wait() { return crowd.handle_timeout(now = crowd.next_deadline()); }
  void echo_takes(Duration time) {
    const MonoTime sent = now;
    crowd.handle_echo(sent, now += time);
  }

  const MonoTime start{1h};
  MonoTime now = start;
  Crowd crowd{1};
};

TEST_F(CrowdTest, APromptMasterCostsNoEchoAndNoWait) {
  arrive(12ms, 2ms);
  EXPECT_FALSE(crowd.crowded() || crowd.excuses());
  EXPECT_EQ(crowd.next_deadline(), kNever);
}

TEST_F(CrowdTest, AMasterThatWasStartingIsNoCrowd) {
  EXPECT_EQ(arrive(20s, 5ms), 50ms);
  EXPECT_FALSE(crowd.crowded());
}

TEST_F(CrowdTest, ASlowPathIsNoCrowd) {
  crowd.set_round_trip(800ms);
  EXPECT_EQ(arrive(3s, 3s), 0s);
}

TEST_F(CrowdTest, AFleetKnownToBeSmallIsNoCrowd) {
  arrive(5s, 5s, false);
  EXPECT_FALSE(crowd.crowded());
}

TEST_F(CrowdTest, ACrowdLastsUntilTwoEchoesInARowArePrompt) {
  EXPECT_EQ(arrive(5s, 3s), 8s);
  for (const Duration time : {4000ms, 100ms, 4000ms, 100ms}) {
    ASSERT_EQ(wait(), Step::kEcho);
    echo_takes(time);
    EXPECT_TRUE(crowd.crowded());
  }
  ASSERT_EQ(wait(), Step::kEcho);
  echo_takes(100ms);
  EXPECT_FALSE(crowd.crowded() || crowd.excuses());
}

TEST_F(CrowdTest, AMasterThatIsAlwaysSlowIsNotWaitedForAlways) {
  arrive(2s, 2s);
  while (wait() == Step::kEcho) echo_takes(2s);
  EXPECT_FALSE(crowd.crowded());
  EXPECT_LE(now - start, 2min + 2s);
}

TEST_F(CrowdTest, SilenceEndsTheExcuse) {
  arrive(1min, 1min);
  while (wait() == Step::kEcho) EXPECT_TRUE(crowd.excuses());
  EXPECT_FALSE(crowd.excuses());
  EXPECT_EQ(now - start, 2min + Crowd::kLongestSilence);
}

TEST_F(CrowdTest, ASignInThatAnEchoOvertakesIsGivenUpAtTheUsualTime) {
  crowd.handle_signing_in(kPatience, now);
  ASSERT_EQ(wait(), Step::kEcho);
  echo_takes(1ms);
  EXPECT_EQ(wait(), Step::kGiveUp);
  EXPECT_EQ(now - start, kPatience.least);
}

TEST_F(CrowdTest, ASignInInAQueueIsWaitedFor) {
  crowd.handle_signing_in(kPatience, now);
  while (wait() == Step::kEcho) EXPECT_EQ(crowd.kept_waiting(now), now - start);
  EXPECT_GE(now - start, kPatience.longest);
}

TEST_F(CrowdTest, AnEchoFromBeforeTheProofDoesNotOvertakeIt) {
  crowd.handle_signing_in(kPatience, now);
  ASSERT_EQ(wait(), Step::kEcho);
  const MonoTime sent = now;
  ASSERT_TRUE(crowd.handle_signed_in(kPatience, now += 1s));
  crowd.handle_echo(sent, now += 1s);
  EXPECT_EQ(wait(), Step::kEcho);
}

TEST_F(CrowdTest, OnlyASlowSignInForANewKeyNeedsAProof) {
  arrive(12ms, 2ms);
  crowd.handle_signing_in(kPatience, now);
  EXPECT_TRUE(crowd.excuses());
  EXPECT_FALSE(crowd.handle_signed_in(kPatience, now += 12ms));
  EXPECT_FALSE(crowd.excuses());
  EXPECT_EQ(arrive(9s, 1s), 10s);
}

}  // namespace
}  // namespace holdfast::failover
