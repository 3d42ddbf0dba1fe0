#include "failover/broker_watch.h"

#include <gtest/gtest.h>

namespace holdfast::failover {
namespace {

class BrokerWatchTest : public testing::Test {
 protected:
  // Gives the number of probes.
  int run_for(Duration length) {
    now += length;
    int probes = 0;
    while (watch.next_deadline() <= now) probes += watch.handle_timeout(watch.next_deadline());
    return probes;
  }

  void run_to_a_probe() { ASSERT_EQ(run_for(watch.next_deadline() - now), 1); }

  void answer_after(Duration delay) {
    run_to_a_probe();
    run_for(delay);
    watch.handle_answer(now);
  }

  MonoTime now;
  BrokerWatch watch{{}, {}, 1, now};
};

TEST_F(BrokerWatchTest, ASilentMasterGetsThirteenSecondsAndIsGoneWithinEighteen) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    now = MonoTime();
    watch = BrokerWatch({}, {}, seed, now);
    run_to_a_probe();
    EXPECT_EQ(run_for(12900ms), 2);
    EXPECT_FALSE(watch.gone());
    run_for(MonoTime(18s) - now);
    watch.handle_answer(now);
    EXPECT_TRUE(watch.gone());
  }
}

TEST_F(BrokerWatchTest, AMasterThatGrowsSlowIsGivenLongerUntilItHasRecovered) {
  for (const Duration delay : {1s, 10s, 18s, 35s, 1s, 35s}) answer_after(delay);
  EXPECT_FALSE(watch.gone());
  EXPECT_EQ(watch.patience(), 39s);
  for (int i = 0; i < 15; ++i) answer_after(1ms);
  EXPECT_EQ(watch.patience(), 13s);
}

TEST_F(BrokerWatchTest, AnExcuseBeginsThePatienceAgainButPutsOffNoFirstProbe) {
  const MonoTime first_probe = watch.next_deadline();
  watch.handle_excuse(now + 4s);
  EXPECT_EQ(watch.next_deadline(), first_probe);
  run_to_a_probe();
  for (int i = 0; i < 5; ++i) {
    run_for(12s);
    watch.handle_excuse(now);
  }
  EXPECT_FALSE(watch.gone());
  run_for(13s);
  EXPECT_TRUE(watch.gone());
}

TEST_F(BrokerWatchTest, OurOwnStallIsNotHeldAgainstTheMaster) {
  run_to_a_probe();
  run_for(12s);
  EXPECT_TRUE(watch.handle_timeout(now + 1h));
  watch.handle_answer(now + 1h);
  EXPECT_EQ(watch.patience(), 13s);
}

TEST_F(BrokerWatchTest, ItProbesAtMostOnceASecondAndCanBeTurnedOff) {
  watch.set_options({.interval = 250ms}, {}, now);
  EXPECT_GE(watch.next_deadline(), now + 900ms);
  watch.set_options({}, {.interval = 0s}, now);
  EXPECT_EQ(watch.next_deadline(), kNever);
}

}  // namespace
}  // namespace holdfast::failover
