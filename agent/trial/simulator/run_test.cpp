#include "agent/trial/simulator/run.h"

#include <gtest/gtest.h>

namespace holdfast::trial::simulator {
namespace {

TEST(TrialSimulation, KeepsEveryPromiseWithAFaultAtEachStep) {
  std::map<std::string, int> ends;
  for (uint64_t seed = 0; seed < 30; ++seed) {
    const Outcome outcome = run(seed);
    ASSERT_EQ(outcome.broken_promise, "") << "replay: holdfast-simulate-trials --seed " << seed;
    for (const auto& [state, count] : outcome.ends) ends[state] += count;
  }
  // The promises would also hold if nothing ever happened.
  for (const char* state : {"kept", "unproven", "undone", "cut_off", "withdrawn"}) {
    EXPECT_GT(ends[state], 10) << state;
  }
}

TEST(TrialSimulation, ReplaysExactly) {
  const Outcome first = run(7, true);
  EXPECT_NE(first.trace.find("VERDICT"), std::string::npos);
  EXPECT_EQ(first.trace, run(7, true).trace);
  EXPECT_NE(first.trace, run(8, true).trace);
}

}  // namespace
}  // namespace holdfast::trial::simulator
