// What the simulation does not reach.
#include "agent/trial/trials.h"

#include <gtest/gtest.h>

#include <set>

namespace holdfast::trial {
namespace {

// A disk that always works, and a master that answers before each change.
struct Bench {
  // Gives the number of the last proof that was asked for.
  uint64_t run() {
    while (const auto action = trials.poll(now)) {
      if (action->kind == Action::Kind::kStore) trials.handle_stored({}, now);
      if (action->kind == Action::Kind::kPrepare)
        trials.handle_prepared(action->trial.id, true, now);
      if (action->kind == Action::Kind::kProve) proof = action->number;
    }
    return proof;
  }
  void make(const std::string& id) {
    ASSERT_TRUE(trials.begin({.id = id, .timeout = 10s}));
    run();
    trials.handle_changed(id, "", now);
  }
  void answer(const Proof& with) {
    trials.handle_proof(run(), with, now);
    run();
  }

  MonoTime now{1h};
  uint64_t proof = 0;
  Trials trials{{}, "boot", now};
};

TEST(Trials, AnAnswerOnTheWayDownKeepsNothing) {
  Bench bench;
  bench.make("a");
  bench.answer({.answered = true, .going_down = true});
  EXPECT_EQ(bench.trials.published().at(0).state, State::kProving);
  EXPECT_TRUE(bench.trials.published().at(0).awaits_boot);

  bench.trials = Trials(bench.trials.published(), "next boot", bench.now);
  bench.answer({.answered = true});
  EXPECT_EQ(bench.trials.published().at(0).state, State::kKept);
}

TEST(Trials, AnExcuseOutlastsTheTimeoutAndSparesTheDisk) {
  Bench bench;
  bench.make("a");
  std::set<MonoTime> deadlines;
  for (const MonoTime until = bench.now + 100s; bench.now < until; bench.now += 250ms) {
    bench.answer({.excused = true});
    ASSERT_EQ(bench.trials.published().at(0).state, State::kProving);
    deadlines.insert(bench.trials.published().at(0).deadline);
  }
  EXPECT_LE(deadlines.size(), 41U);
}

TEST(Trials, WhatIsCondemnedIsUndoneAtOnce) {
  Bench bench;
  bench.make("a");
  bench.answer({.finding = "it crashed", .condemned = true});
  EXPECT_EQ(describe(bench.trials.published().at(0)), "Being undone: it crashed");
}

TEST(Trials, RefusesWhatIsPastItsLimits) {
  Bench bench;
  EXPECT_FALSE(bench.trials.begin({.id = "short", .timeout = kShortestTimeout - 1us}));
  EXPECT_FALSE(bench.trials.begin({.id = "long", .timeout = kLongestTimeout + 1us}));
  for (size_t n = 0; n < kMostOpenTrials; ++n) bench.make(cat(n));
  EXPECT_FALSE(bench.trials.begin({.id = "more", .timeout = 10s}));
  EXPECT_TRUE(bench.trials.begin({.id = "0", .timeout = 10s})) << "a repeat is no new trial";
}

TEST(Trials, ForgetsTheOldestEnds) {
  Bench bench;
  for (size_t n = 0; n < 3 * kRememberedTrials; ++n) {
    bench.make(cat(n));
    bench.answer({.answered = true});
  }
  ASSERT_EQ(bench.trials.published().size(), kRememberedTrials);
  EXPECT_EQ(bench.trials.published().front().id, cat(2 * kRememberedTrials));
}

}  // namespace
}  // namespace holdfast::trial
