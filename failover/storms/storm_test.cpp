#include "failover/storms/storm.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace holdfast::failover::storms {
namespace {

using testing::IsEmpty;

TEST(Storms, AFleetKeepsEveryPromise) {
  const Setting setting{.minions = 400, .cores = 1};
  const Report report = simulate(setting);
  EXPECT_THAT(broken_promises(setting, report), IsEmpty());
  const Report unpaced = simulate({.minions = 400, .cores = 1, .paced = false});
  EXPECT_LT(report.storms[0].longest_queue * 3, unpaced.storms[0].longest_queue);
}

TEST(Storms, ASmallFleetLosesNoTime) {
  for (const bool extension : {false, true}) {
    const Report paced = simulate({.minions = 40, .cores = 2, .extension = extension});
    const Report unpaced = simulate({.minions = 40, .cores = 2, .paced = false});
    for (size_t i = 0; i < paced.storms.size(); ++i) {
      EXPECT_EQ(paced.storms[i].took, unpaced.storms[i].took) << paced.storms[i].name;
    }
    EXPECT_EQ(paced.longest_probe_interval, 5s);
  }
}

TEST(Storms, TheModelHasTheMeasuredCostOfProbes) {
  EXPECT_NEAR(simulate({.minions = 20, .cores = 2}).cores_for_probes * 500, 0.3, 0.05);
  EXPECT_NEAR(simulate({.minions = 5, .cores = 2, .tcp = true}).cores_for_probes * 2000, 1.7, 0.1);
}

}  // namespace
}  // namespace holdfast::failover::storms
