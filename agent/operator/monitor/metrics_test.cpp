#include "agent/operator/monitor/metrics.h"

#include <gmock/gmock.h>

#include "base/file.h"
#include "base/testing.h"

namespace holdfast::monitor {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Metrics, AreDrawnFromTheStatusWithTextEscaped) {
  const Value master = Value::map({{"name", "a\"}\\\n"},
                                   {"group", "g"},
                                   {"state", "waiting"},
                                   {"connected", false},
                                   {"round_trip_seconds", Value()},
                                   {"sign_ins", 3}});
  const std::string text = format_metrics(
      Value::map({{"id", "m"},
                  {"pid", 1},
                  {"masters", Value::list({master})},
                  {"spool", Value::map({{"dropped", Value::map({{"expired", 2}})}})}}),
      WallTime(1700000000s));
  const std::string labels = R"({minion="m",group="g",master="a\"}\\\\n")";
  EXPECT_THAT(text, HasSubstr("holdfast_up{minion=\"m\"} 1\n"));
  EXPECT_THAT(text, HasSubstr("holdfast_metrics_timestamp_seconds{minion=\"m\"} 1700000000\n"));
  EXPECT_THAT(text, HasSubstr("holdfast_master_connected" + labels + "} 0\n"));
  EXPECT_THAT(text, HasSubstr("holdfast_master_state" + labels + ",state=\"waiting\"} 1\n"));
  EXPECT_THAT(text, HasSubstr("counter\nholdfast_master_sign_ins_total" + labels + "} 3\n"));
  EXPECT_THAT(text, HasSubstr("holdfast_spool_dropped_total{minion=\"m\",reason=\"expired\"} 2\n"));
  EXPECT_THAT(text, Not(HasSubstr("round_trip")));
}

TEST(MetricsFile, MovesWithTheConfigAndLeavesNothingBehind) {
  const TemporaryDirectory directory;
  io::Loop loop;
  MetricsFile metrics(loop, [] { return Value::map({{"id", "m"}, {"pid", 1}}); });
  const auto holds_only = [&](const std::vector<std::string>& names) {
    return loop.run_until([&] { return list_directory(directory.path()).value() == names; }, 30s);
  };
  metrics.configure({directory / "one.prom"});
  EXPECT_TRUE(holds_only({"one.prom"}));
  metrics.configure({directory / "two.prom"});
  EXPECT_TRUE(holds_only({"two.prom"}));
  metrics.configure({});
  EXPECT_TRUE(holds_only({}));
}

}  // namespace
}  // namespace holdfast::monitor
