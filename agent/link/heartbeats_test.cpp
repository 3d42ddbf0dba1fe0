#include "agent/link/heartbeats.h"

#include <gtest/gtest.h>

namespace holdfast::link {
namespace {

TEST(Heartbeats, AMasterThatHangsUpAndIsStillThereIsAnsweredAtOnce) {
  Heartbeats heartbeats;
  heartbeats.handle_connected("first");
  heartbeats.handle_hung_up("first");
  heartbeats.handle_connected("restarted");
  heartbeats.handle_connected("restarted");
  EXPECT_TRUE(heartbeats.answer_can_wait());
  heartbeats.handle_hung_up("restarted");
  heartbeats.handle_connected("restarted");
  EXPECT_FALSE(heartbeats.answer_can_wait());
}

TEST(Heartbeats, AreAvoidedUntilTheOldProtocolHasFailedTwiceInARow) {
  Heartbeats heartbeats;
  EXPECT_FALSE(heartbeats.avoidable());
  heartbeats.handle_heard();
  for (const Duration age : {1s, 20s, 40s, 3600s}) heartbeats.handle_old_closed(age);
  heartbeats.handle_old_refused();
  heartbeats.handle_old_alive(60s);
  heartbeats.handle_old_closed(30s);
  heartbeats.handle_old_alive(29s);
  EXPECT_TRUE(heartbeats.avoidable());
  heartbeats.handle_old_closed(30s);
  EXPECT_FALSE(heartbeats.avoidable());
}

}  // namespace
}  // namespace holdfast::link
