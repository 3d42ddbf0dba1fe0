#include "base/backoff.h"

#include <gtest/gtest.h>

namespace holdfast {
namespace {

TEST(Backoff, DoublesUpToTheCapAndStartsOverAfterAReset) {
  Random random(1);
  Backoff backoff({1s, 5s, 0});
  for (const Duration expected : {1s, 2s, 4s, 5s}) EXPECT_EQ(backoff.next(random), expected);
  for (int i = 0; i < 1000; ++i) ASSERT_EQ(backoff.next(random), 5s);
  backoff.reset();
  EXPECT_EQ(backoff.next(random), 1s);
}

TEST(Backoff, FullJitterSpreadsOverTheWholeRange) {
  Random random(1);
  Backoff backoff({10s, 10s});
  std::array<int, 10> per_second{};
  for (int i = 0; i < 1000; ++i) ++per_second.at(static_cast<size_t>(backoff.next(random) / 1s));
  for (const int count : per_second) EXPECT_NEAR(count, 100, 40);
}

}  // namespace
}  // namespace holdfast
