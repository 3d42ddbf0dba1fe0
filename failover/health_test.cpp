#include "failover/health.h"

#include <gtest/gtest.h>

#include "failover/worker_watch.h"

namespace holdfast::failover {
namespace {

class HealthTest : public testing::Test {
 protected:
  Lanes run_to(Duration time) {
    Lanes probed = 0;
    while (health.next_deadline() <= MonoTime(time))
      probed |= health.handle_timeout(health.next_deadline());
    return probed;
  }

  Health health{{}, 0b11, MonoTime()};
};

TEST_F(HealthTest, OneSilentLaneIsSuspectAfterASecondAndDeadAfterTwo) {
  EXPECT_EQ(run_to(4999ms), 0);
  EXPECT_EQ(run_to(5s), 0b11);
  health.handle_heard(0b01, MonoTime(5001ms));
  EXPECT_EQ(run_to(5999ms), 0b10);
  EXPECT_EQ(health.verdict(), Verdict::kWell);
  run_to(6s);
  EXPECT_EQ(health.verdict(), Verdict::kSuspect);
  run_to(7s);
  health.handle_heard(0b10, MonoTime(7001ms));
  EXPECT_EQ(health.verdict(), Verdict::kDead);
}

TEST_F(HealthTest, CostlyLanesAreProbedInEveryThirdRoundAndWhenAskedFor) {
  health.set_options({.full_round_every = 3}, MonoTime());
  health.set_costly(0b01);
  const auto round = [&] {
    const MonoTime now = health.next_deadline();
    const Lanes probed = health.handle_timeout(now);
    health.handle_heard(probed, now);
    return probed;
  };
  for (const Lanes expected : {0b10, 0b10, 0b11, 0b10}) EXPECT_EQ(round(), expected);
  health.check_at(MonoTime(21s));
  for (const Lanes expected : {0b11, 0b10, 0b10, 0b11}) EXPECT_EQ(round(), expected);
  health.set_lanes(0b01);
  EXPECT_EQ(round(), 0b01);
}

TEST_F(HealthTest, AProbeIsOverdueBeforeItIsRepeated) {
  run_to(5249ms);
  EXPECT_FALSE(health.overdue());
  EXPECT_EQ(run_to(5250ms), 0);
  EXPECT_TRUE(health.overdue());
  EXPECT_EQ(run_to(5500ms), 0b11);
  health.handle_heard(0b11, MonoTime(5600ms));
  run_to(10s);
  EXPECT_FALSE(health.overdue());
}

TEST_F(HealthTest, AUsualRoundTripIsNotOverdue) {
  for (int i = 0; i < 100; ++i) health.handle_round_trip(300ms);
  run_to(5449ms);
  EXPECT_FALSE(health.overdue());
  run_to(5450ms);
  EXPECT_TRUE(health.overdue());
}

TEST_F(HealthTest, ALateAnswerClearsTheSuspicion) {
  run_to(6900ms);
  health.handle_heard(0b11, MonoTime(6900ms));
  EXPECT_EQ(health.verdict(), Verdict::kWell);
  EXPECT_EQ(health.next_deadline(), MonoTime(10s));
}

TEST_F(HealthTest, OurOwnStallIsNotHeldAgainstTheMaster) {
  run_to(6900ms);
  EXPECT_EQ(health.handle_timeout(MonoTime(1h)), 0b11);
  EXPECT_EQ(health.verdict(), Verdict::kSuspect);
}

TEST_F(HealthTest, ATransferExcusesSilenceButNotForEver) {
  Duration time = 5s;
  for (; health.verdict() == Verdict::kWell; time += 250ms) {
    run_to(time);
    health.handle_upload(MonoTime(time));
  }
  EXPECT_NEAR(to_seconds(time), 66, 0.5);
}

constexpr Traffic kHeartbeat{.bytes = 9, .acknowledged = true};
constexpr Traffic kPublish{.bytes = 900};
constexpr Traffic kPartOfADownload{.bytes = 1448, .unfinished_before = 100'000};

TEST_F(HealthTest, HeartbeatsAndPublishesAreNoAnswer) {
  for (Duration time = 5s; time < 7s; time += 100ms) {
    run_to(time);
    health.handle_traffic(0b01, kHeartbeat, MonoTime(time));
    health.handle_traffic(0b10, kPublish, MonoTime(time));
  }
  run_to(7s);
  EXPECT_EQ(health.silent(), 0b11);
  EXPECT_EQ(health.verdict(), Verdict::kDead);
}

TEST_F(HealthTest, APublishAnswersAnAcknowledgedProbeOfItsOwnLane) {
  run_to(5s);
  health.handle_traffic(0b10, {.bytes = 900, .acknowledged = true}, MonoTime(5s));
  EXPECT_EQ(health.silent(), 0b01);
}

TEST_F(HealthTest, ADownloadExcusesBothLanesWhileItsOwnProbeIsHeldUp) {
  for (const Traffic& traffic : {kPartOfADownload, Traffic{.bytes = 9000}}) {
    health = Health({}, 0b11, MonoTime());
    // With gaps, as after a lost packet.
    for (Duration time = 4400ms; time < 30s; time += 1500ms) {
      run_to(time);
      health.handle_traffic(0b10, traffic, MonoTime(time));
      EXPECT_EQ(health.verdict(), Verdict::kWell);
    }
  }
}

TEST_F(HealthTest, ADownloadWhoseProbeGotThroughExcusesNoOtherLane) {
  run_to(5s);
  health.handle_heard(0b10, MonoTime(5s));
  for (Duration time = 5s; time <= 7s; time += 100ms) {
    run_to(time);
    health.handle_traffic(0b10, kPartOfADownload, MonoTime(time));
  }
  EXPECT_EQ(health.verdict(), Verdict::kDead);
}

TEST_F(HealthTest, OneSlowMessageThatIsAcknowledgedExcusesTheOtherLaneUntilItsEnd) {
  Traffic traffic = kPartOfADownload;
  traffic.acknowledged = true;
  for (Duration time = 5s; time <= 10min; time += 200ms) {
    run_to(time);
    traffic.unfinished_for = time;
    health.handle_traffic(0b10, traffic, MonoTime(time));
  }
  EXPECT_EQ(health.verdict(), Verdict::kWell);
  EXPECT_EQ(run_to(10min + 2s), 0b01);
  EXPECT_EQ(health.verdict(), Verdict::kDead);
}

TEST_F(HealthTest, ADownloadThatBeginsLateInARoundExcusesNothing) {
  for (Duration time = 5600ms; time <= 7s; time += 100ms) {
    run_to(time);
    health.handle_traffic(0b10, kPartOfADownload, MonoTime(time));
  }
  EXPECT_EQ(health.verdict(), Verdict::kDead);
}

TEST_F(HealthTest, TheTimeoutFollowsASlowPath) {
  for (int i = 0; i < 100; ++i) health.handle_round_trip(2s);
  EXPECT_EQ(health.timeout(), 3s);
  for (int i = 0; i < 100; ++i) health.handle_round_trip(1ms);
  EXPECT_EQ(health.timeout(), 1s);
}

TEST_F(HealthTest, AnIntervalOfZeroProbesOnlyOnDemand) {
  health.set_options({.interval = 0s}, MonoTime());
  EXPECT_EQ(health.next_deadline(), kNever);
  health.check_at(MonoTime(1min));
  EXPECT_EQ(run_to(1min), 0b11);
}

TEST(WorkerWatch, GivesStuckWorkersAtLeastThirtySecondsAndAtMostTwoMinutes) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    WorkerWatch watch({}, seed, MonoTime());
    const MonoTime first_probe = watch.next_deadline();
    MonoTime now = first_probe;
    while (watch.handle_timeout(now)) now = watch.next_deadline();
    EXPECT_TRUE(watch.stuck());
    EXPECT_GE(now - first_probe, 30s);
    EXPECT_LE(now, MonoTime(116s));
  }
}

TEST(WorkerWatch, AnyAnswerPutsOffTheProbe) {
  WorkerWatch watch({}, 1, MonoTime());
  watch.handle_answer(MonoTime(1min));
  EXPECT_GE(watch.next_deadline(), MonoTime(2min));
}

}  // namespace
}  // namespace holdfast::failover
