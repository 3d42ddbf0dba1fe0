#include "agent/python/event_routes.h"

#include <gtest/gtest.h>

#include "base/testing.h"

namespace holdfast::python {
namespace {

TEST(EventRoutes, NothingThatWouldMakePythonDialAMasterReachesIt) {
  for (const char* tag : {"__master_connected", "__master_disconnected", "__master_failback",
                          "salt/auth/creds", "__master_req_channel_payload/1/m"}) {
    EXPECT_EQ(route_of(tag), Route::kNone) << tag;
  }
  EXPECT_EQ(route_of("pillar_refresh/any"), Route::kRefreshEachGroup);
}

TEST(EventRoutes, LoadsAreThoseOfSaltsMinion) {
  const auto load = [](const std::string& tag, const Value::Map& data) {
    return master_event_load(tag, data).value_or("none").describe();
  };
  const auto expected = [](Value::Map fields) {
    fields.insert(fields.begin(), {{"cmd", "_minion_event"}, {"pretag", Value()}});
    return Value(fields).describe();
  };
  const Value events = Value::list({Value::map({{"tag", "t"}})});
  EXPECT_EQ(load("fire_master", {{"tag", "t"}, {"data", Value()}, {"events", Value()}}),
            expected({{"data", Value::map()}, {"tag", "t"}}));
  EXPECT_EQ(load("__beacons_return", {{"beacons", events}}), expected({{"events", events}}));
  EXPECT_EQ(load("_salt_error", {{"message", "m"}}),
            expected({{"data", Value::map({{"message", "m"}})}, {"tag", "_salt_error"}}));
  EXPECT_EQ(load("fire_master", {{"data", 1}}), Value("none").describe());
}

}  // namespace
}  // namespace holdfast::python
