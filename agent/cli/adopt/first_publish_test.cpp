#include "agent/cli/adopt/first_publish.h"

#include <gtest/gtest.h>

namespace holdfast::adopt {
namespace {

// Each pair is a master's publishes: taken, and dropped.
std::string verdict_on(const std::vector<std::pair<int, int>>& counts) {
  Value masters = Value::list();
  for (const auto& [taken, dropped] : counts) {
    masters.push(Value::map({{"publishes_taken", taken}, {"publishes_dropped", dropped}}));
  }
  const auto verdict = judge_first_publish(Value::map({{"masters", masters}}));
  return !verdict ? "wait" : *verdict ? "stay" : "go back";
}

TEST(FirstPublish, EveryMasterThatHasPublishedMustHaveBeenHeard) {
  EXPECT_EQ(verdict_on({}), "wait");
  EXPECT_EQ(verdict_on({{0, 0}}), "wait");
  EXPECT_EQ(verdict_on({{0, 0}, {1, 0}}), "stay");
  EXPECT_EQ(verdict_on({{1, 1}}), "stay");
  EXPECT_EQ(verdict_on({{0, 1}}), "go back");
  EXPECT_EQ(verdict_on({{1, 0}, {0, 1}}), "go back");
}

}  // namespace
}  // namespace holdfast::adopt
