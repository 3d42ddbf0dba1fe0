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

TEST_F(PaceTest, AQueueTeachesTheSizeWhichFadesOrIsToldBetter) {
  pace.handle_signed_in(2min, now);
  EXPECT_EQ(interval(), 20s);
  pace.handle_signed_in(0s, now += Pace::kLearnedHalfLife);
  EXPECT_EQ(interval(), 10s);
  pace.set_fleet({100, 5});
  EXPECT_EQ(interval(), 5s);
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
