#include "failover/simulator/run.h"

#include <gtest/gtest.h>

namespace holdfast::failover::simulator {
namespace {

TEST(Simulation, KeepsEveryPromise) {
  for (uint64_t seed = 0; seed < 2000; ++seed) {
    ASSERT_EQ(run(seed).broken_promise, "") << "replay: holdfast-simulate --seed " << seed;
  }
}

TEST(Simulation, ReplaysExactly) {
  const Outcome first = run(7, true);
  EXPECT_NE(first.trace.find("CONNECTED"), std::string::npos);
  EXPECT_EQ(first.trace, run(7, true).trace);
  EXPECT_NE(first.trace, run(8, true).trace);
}

}  // namespace
}  // namespace holdfast::failover::simulator
