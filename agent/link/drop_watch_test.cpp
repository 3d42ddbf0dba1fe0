#include "agent/link/drop_watch.h"

#include <gtest/gtest.h>

namespace holdfast::link {
namespace {

api::Drops stray_drop() { return {{Reason::kPublishesDropped, "too large"}, false}; }
api::Drops lasting_drop() { return {{Reason::kUnsupportedAlgorithm, "unknown"}, true}; }

TEST(DropWatch, AStrayIsForgottenButStaysCounted) {
  DropWatch watch;
  watch.handle_dropped(stray_drop(), MonoTime());
  watch.handle_timeout(MonoTime() + DropWatch::kStrayLife - 1s);
  EXPECT_EQ(watch.drops(), stray_drop());
  watch.handle_timeout(watch.next_deadline());
  EXPECT_FALSE(watch.drops());
  EXPECT_EQ(watch.dropped(), 1U);
}

TEST(DropWatch, ASettingStaysInTheWayUntilAPublishIsTaken) {
  DropWatch watch;
  watch.handle_dropped(lasting_drop(), MonoTime());
  watch.handle_dropped(stray_drop(), MonoTime());
  watch.handle_timeout(MonoTime() + 1000h);
  EXPECT_EQ(watch.drops(), lasting_drop());
  watch.handle_taken();
  EXPECT_FALSE(watch.drops());
}

TEST(DropWatch, ThreeInARowLastHoweverFarApart) {
  DropWatch watch;
  MonoTime now;
  const auto lasts_after_one_more = [&] {
    watch.handle_dropped(stray_drop(), now);
    watch.handle_timeout(now += 24h);
    return watch.drops().has_value();
  };
  for (int round = 0; round < 2; ++round) {
    EXPECT_FALSE(lasts_after_one_more());
    EXPECT_FALSE(lasts_after_one_more());
    EXPECT_TRUE(lasts_after_one_more());
    watch.handle_taken();
  }
}

}  // namespace
}  // namespace holdfast::link
