#include "agent/operator/monitor/status.h"

#include <gtest/gtest.h>

namespace holdfast::monitor {
namespace {

TEST(StatusLine, NamesWhatIsConnectedAndWhyAGroupIsNot) {
  const Endpoint address{IpAddress::parse("10.0.0.1").value_or(IpAddress()), 4506};
  std::vector<api::MasterStatus> masters{
      {.group = "eu", .name = "a", .state = api::MasterState::kSuspect, .address = address},
      {.group = "eu", .name = "b", .state = api::MasterState::kStandby},
      {.group = "us", .name = "c\nREADY=1", .reason = Reason::kKeyPending}};
  EXPECT_EQ(status_line(masters),
            "Connected to a (10.0.0.1); not connected to c\\nREADY=1 (key_pending)");
  EXPECT_FALSE(every_group_is_connected(masters));
  masters.pop_back();
  EXPECT_TRUE(every_group_is_connected(masters));
  masters.erase(masters.begin());
  EXPECT_EQ(status_line(masters), "Not connected to b (startup)");
  EXPECT_EQ(status_line({}), "Running without a master");
}

}  // namespace
}  // namespace holdfast::monitor
