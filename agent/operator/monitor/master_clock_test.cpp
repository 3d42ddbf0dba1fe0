#include "agent/operator/monitor/master_clock.h"

#include <gtest/gtest.h>

namespace holdfast::monitor {
namespace {

TEST(MasterClock, GoesByTheFreshestJidAndFollowsOurOwnClock) {
  const WallTime published(1767323045s + 6us);
  MasterClock clock;
  for (const char* odd : {"req", "", "20261302030405000006", "2026010203040500000x"}) {
    clock.handle_jid(odd, 1s);
  }
  EXPECT_EQ(clock.offset(published, 1s), std::nullopt);

  clock.handle_jid("20260102030405000006_77", 100s);
  clock.handle_jid("20200102030405000006", 101s);
  EXPECT_EQ(clock.offset(published + 10s, 110s), 0s);
  EXPECT_EQ(clock.offset(published + 10s - 1h, 110s), -1h);
}

}  // namespace
}  // namespace holdfast::monitor
