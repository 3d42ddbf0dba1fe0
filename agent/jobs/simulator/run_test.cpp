#include "agent/jobs/simulator/run.h"

#include <gtest/gtest.h>

namespace holdfast::jobs::simulator {
namespace {

TEST(JobSimulation, KeepsEveryPromise) {
  std::map<std::string, int> ends;
  for (uint64_t seed = 0; seed < 2000; ++seed) {
    const Outcome outcome = run(seed);
    ASSERT_EQ(outcome.broken_promise, "") << "replay: holdfast-simulate-jobs --seed " << seed;
    for (const auto& [reason, count] : outcome.ends) ends[reason] += count;
  }
  // The promises would also hold if nothing ever happened.
  for (const char* reason : {"finished", "blackout", "cancelled", "queue_full", "cannot_start",
                             "killed", "expired", "deferred"}) {
    EXPECT_GT(ends[reason], 10) << reason;
  }
}

TEST(JobSimulation, ReplaysExactly) {
  const Outcome first = run(7, true);
  EXPECT_NE(first.trace.find("REPORTED"), std::string::npos);
  EXPECT_EQ(first.trace, run(7, true).trace);
  EXPECT_NE(first.trace, run(8, true).trace);
}

}  // namespace
}  // namespace holdfast::jobs::simulator
