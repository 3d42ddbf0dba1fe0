#include "agent/jobs/processes.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>

#include "base/io/process.h"

namespace holdfast::jobs {
namespace {

TEST(ProcessId, TellsAProcessFromAnotherWithItsPid) {
  const ProcessId self = ProcessId::of(getpid()).value_or(ProcessId());
  EXPECT_TRUE(self.is_alive());
  EXPECT_EQ(ProcessId::from_value(self.to_value()), self);
  EXPECT_FALSE((ProcessId{self.pid, self.start_ticks - 1, self.boot}).is_alive());
  EXPECT_FALSE((ProcessId{self.pid, self.start_ticks, "an earlier boot"}).is_alive());
  EXPECT_FALSE(ProcessId::from_value(Value::map({{"pid", -1}})));
}

TEST(ExitWatch, ReportsAnEndBeforeOrAfterItsMaking) {
  io::Loop loop;
  const auto child =
      io::Process::spawn(loop, {.program = "sleep", .arguments = {"sleep", "300"}}, {});
  ASSERT_TRUE(child);
  const ProcessId id = ProcessId::of(child->pid()).value_or(ProcessId());
  int ends = 0;
  const ExitWatch early(loop, id, [&ends] { ++ends; });
  EXPECT_FALSE(loop.run_until([&ends] { return ends > 0; }, 20ms));
  child->signal(SIGKILL);
  EXPECT_TRUE(loop.run_until([&ends] { return ends == 1; }, 60s));
  const ExitWatch late(loop, id, [&ends] { ++ends; });
  EXPECT_TRUE(loop.run_until([&ends] { return ends == 2; }, 60s));
}

}  // namespace
}  // namespace holdfast::jobs
