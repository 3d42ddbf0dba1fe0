#include "agent/api/hook.h"

#include <gtest/gtest.h>

#include <string>

namespace holdfast::api {
namespace {

TEST(Hook, SubscribersMayComeAndGoInsideACallback) {
  Hook<int> hook;
  std::string calls;
  Handle first;
  Handle second;
  Handle third;
  first = hook.subscribe([&](int event) {
    first.reset();
    second.reset();
    third = hook.subscribe([&](int later) { calls += " third:" + std::to_string(later); });
    calls += "first:" + std::to_string(event);
  });
  second = hook.subscribe([&](int) { calls += " second"; });
  hook.fire(1);
  hook.fire(2);
  EXPECT_EQ(calls, "first:1 third:2");
}

TEST(Hook, AHandleMayOutliveIt) {
  const auto captured = std::make_shared<int>();
  Handle handle = Hook<int>().subscribe([captured](int) {});
  EXPECT_EQ(captured.use_count(), 1);
  handle.reset();
}

}  // namespace
}  // namespace holdfast::api
