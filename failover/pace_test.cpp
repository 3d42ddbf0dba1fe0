#include "failover/pace.h"

#include <gtest/gtest.h>

#include "failover/paced_watch.h"

namespace holdfast::failover {
namespace {

class PaceTest : public testing::Test {
 protected:
  PaceTest() { pace.set_probes_connect(true); }

  Duration interval() { return pace.health({}, false).interval; }
  Duration delay(bool new_key) { return pace.sign_in_delay(new_key, now, random); }

  // Until a connection is given up on which only `answering` lanes answer.
  Duration time_to_die(Lanes answering) {
    const MonoTime began = now;
    PacedWatch watch(pace, {}, {}, 1, now);
    watch.set_lanes(kRequestLane | kPublisher);
    while (watch.health().verdict() != Verdict::kDead && now - began < 1h) {
      const Lanes due = watch.handle_timeout(now = watch.next_deadline());
      watch.handle_heard(due & answering, now);
    }
    return now - began;
  }

  static constexpr Lanes kPublisher = 2;
  MonoTime now{24h};
  Random random{1};
  Pace pace;
};

TEST_F(PaceTest, ASmallFleetGetsTheSettingsUnchanged) {
  for (const Fleet fleet : {Fleet{}, Fleet{1, 5}, Fleet{80, 1}, Fleet{80, 0}, Fleet{128, 5}}) {
    pace.set_fleet(fleet);
    EXPECT_EQ(pace.health({}, false), HealthOptions());
    EXPECT_EQ(pace.workers({}), WorkerWatchOptions());
    EXPECT_EQ(pace.renewal_stretch(), 1);
    EXPECT_EQ(pace.more_grace(), 0s);
    EXPECT_EQ(pace.patience(30s, now).least, 30s);
    EXPECT_EQ(delay(true), 0s);
    EXPECT_EQ(time_to_die(kPublisher), 7s);
    pace.handle_signed_in(0s, now);
  }
}

TEST_F(PaceTest, ProbesAreStretchedByWhatTheyCost) {
  pace.set_fleet({10'000, 16});
  EXPECT_EQ(interval(), 20s);
  pace.set_probes_connect(false);
  EXPECT_EQ(interval(), 5s);
  EXPECT_EQ(pace.through_a_broker({}).interval, 25s);
}

TEST_F(PaceTest, WhatTheOperatorHasSetStays) {
  pace.set_options(PaceOptions::none());
  pace.set_fleet({100'000, 2});
  EXPECT_EQ(pace.health({}, true), HealthOptions());
  EXPECT_EQ(pace.workers({}), WorkerWatchOptions());
  EXPECT_EQ(pace.renewal_stretch(), 1);
  EXPECT_EQ(pace.more_grace(), 0s);
  EXPECT_EQ(pace.patience(30s, now), (Patience{30s, 30s}));
  EXPECT_EQ(delay(true), 0s);
  EXPECT_EQ(time_to_die(kPublisher), 7s);
}

TEST_F(PaceTest, NoFleetTakesItPastItsLimits) {
  pace.set_fleet({UINT64_MAX, 1});
  EXPECT_EQ(interval(), 2min);
  EXPECT_EQ(pace.more_grace(), Pace::kLongestSpread + Pace::kLongestExpectedWait);
  EXPECT_EQ(pace.patience(30s, now).longest, 10min + 30s);
}

TEST_F(PaceTest, OnlyASignInThatAllMakeIsSpread) {
  pace.set_fleet({10'000, 2});
  pace.handle_signed_in(0s, now);
  EXPECT_EQ(delay(false), 0s);
  pace.handle_away();
  const Duration first = delay(false);
  ASSERT_GT(first, 1s);
  now += 1s;
  EXPECT_EQ(delay(false), first - 1s);
  pace.handle_signed_in(0s, now);
  EXPECT_GT(delay(true), 0s);
}

TEST_F(PaceTest, OneStallStretchesNoProbeAndIsSoonForgotten) {
  pace.handle_signed_in(4min, now);
  EXPECT_EQ(interval(), 5s);
  EXPECT_GT(pace.workers({}).timeout, 4min);
  now += Pace::kQueueMemory;
  EXPECT_EQ(time_to_die(kPublisher), 7s);
  EXPECT_EQ(pace.workers({}), WorkerWatchOptions());
  EXPECT_EQ(pace.more_grace(), 0s);
}

TEST_F(PaceTest, ASlowConnectionAloneIsNoSignOfAFullPort) {
  pace.handle_slow_connect(now);
  EXPECT_EQ(pace.patience(30s, now).least, 30s);
  pace.handle_signed_in(50ms, now);
  EXPECT_EQ(time_to_die(kPublisher), 7s);
}

TEST_F(PaceTest, APortThatIsFullAtRestTeachesASizeWhichFadesWithoutASignIn) {
  pace.handle_slow_connect(now);
  pace.handle_signed_in(1s, now);
  pace.handle_request_port_late(now);
  EXPECT_EQ(interval(), 10s);
  PacedWatch watch(pace, {}, {}, 1, now);
  watch.follow(now += Pace::kLearnedHalfLife);
  EXPECT_EQ(interval(), 5s);
  watch.follow(now += 5 * Pace::kLearnedHalfLife);
  EXPECT_EQ(time_to_die(kPublisher), 7s);
}

TEST_F(PaceTest, WordOfASmallFleetEndsWhatWasGuessed) {
  pace.handle_signed_in(1min, now);
  pace.handle_request_port_late(now);
  ASSERT_GT(pace.port_full_until(), now);
  pace.set_fleet({100, 5});
  EXPECT_EQ(time_to_die(kPublisher), 7s);
  EXPECT_EQ(interval(), 5s);
}

TEST_F(PaceTest, ASignInThatStuckWorkersHoldIsGivenUpWithinTwoMinutes) {
  EXPECT_LT(pace.patience(60s, now).longest, 2min);
  pace.handle_unanswered();
  EXPECT_EQ(pace.patience(60s, now), (Patience{2min, 7min}));
  pace.set_fleet({20, 5});
  EXPECT_EQ(pace.patience(60s, now), (Patience{60s, 100s}));
}

TEST_F(PaceTest, ASignInForANewKeyExcusesNoMasterOfASmallFleet) {
  PacedWatch watch(pace, {}, {}, 1, now);
  ASSERT_TRUE(watch.crowd().handle_signed_in({}, now));
  watch.crowd().handle_proved(false, now);
  watch.crowd().handle_signing_in(pace.patience(30s, now), now);
  watch.follow(now);
  ASSERT_TRUE(watch.excused());
  pace.set_fleet({20, 5});
  watch.follow(now);
  EXPECT_FALSE(watch.excused());
}

TEST_F(PaceTest, ASlowPathIsNoCrowdBeforeAProbeHasMeasuredIt) {
  PacedWatch watch(pace, {}, {}, 1, now);
  watch.crowd().set_round_trip(1s);
  watch.follow(now);
  watch.crowd().handle_signing_in({30s, 30s}, now);
  ASSERT_TRUE(watch.crowd().handle_signed_in({30s, 30s}, now += 1s));
  EXPECT_EQ(watch.crowd().handle_proved(true, now += 2s), 0s);
}

TEST_F(PaceTest, AnotherAddressIsTriedAtTheUsualTimeAndThenLater) {
  pace.set_has_alternative(true);
  EXPECT_EQ(pace.patience(30s, now), (Patience{30s, 30s}));
  pace.handle_unanswered();
  EXPECT_EQ(pace.patience(30s, now), (Patience{60s, 60s}));
}

TEST_F(PaceTest, AFullPortIsGivenTimeOnceButASilentPublisherNone) {
  pace.set_fleet({1'000, 5});
  EXPECT_EQ(time_to_die(0), 7s);
  const Duration time = time_to_die(kPublisher);
  EXPECT_GE(time, 7s + 24s);
  EXPECT_LE(time, 7s + 24s + 7s);
}

}  // namespace
}  // namespace holdfast::failover
