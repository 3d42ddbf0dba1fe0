#include "agent/python/engines.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/log.h"
#include "base/testing.h"

namespace holdfast::python {
namespace {

// No pillar comes and the wait for it is long, so nothing is started. The scenarios run real ones.
class EnginesTest : public testing::Test {
 protected:
  EnginesTest() { std::ignore = log::configure({.stderr_level = log::Level::kQuiet}); }

  void configure_engines(size_t count) {
    protocol::Snapshot snapshot;
    for (size_t i = 0; i < count; ++i) snapshot.config_engines[cat("engine", i)] = {};
    engines.take_snapshot(snapshot);
  }
  // The error, or nothing.
  std::string add(const std::string& name) {
    std::optional<std::string> outcome;
    engines.control("engines.put", Value::map({{"name", name}, {"options", Value::map()}}),
                    [&outcome](const Result<Value>& answer) {
                      outcome = answer ? "" : answer.error().message;
                    });
    loop.run_until([&outcome] { return outcome.has_value(); }, 60s);
    return outcome.value_or("no answer");
  }
  [[nodiscard]] size_t listed() const { return engines.status()["engines"].items().size(); }

  TemporaryDirectory directory;
  io::Loop loop;
  Engines engines{loop, {.added_engines_file = directory / "engines", .pillar_wait = 1h}, {}};
};

TEST_F(EnginesTest, AreLimitedInNumber) {
  configure_engines(Engines::kMaxChildren - 1);
  EXPECT_EQ(add("last"), "");
  EXPECT_EQ(add("one more"), "at most 256 engines and beacons may run");
  EXPECT_EQ(listed(), Engines::kMaxChildren);

  configure_engines(10'000);
  EXPECT_EQ(listed(), Engines::kMaxChildren);
}

TEST_F(EnginesTest, HaveNamesOfLimitedLength) {
  EXPECT_EQ(add(std::string(200, 'x')), "");
  for (const size_t length : {201, 1'000'000}) {
    EXPECT_THAT(add(std::string(length, 'x')), testing::HasSubstr("1 to 200 bytes"));
  }
}

}  // namespace
}  // namespace holdfast::python
