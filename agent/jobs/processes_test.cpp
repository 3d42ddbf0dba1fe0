#include "agent/jobs/processes.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>

#include "agent/jobs/lifecycle.h"
#include "base/io/process.h"

namespace holdfast::jobs {
namespace {

TEST(ProcessId, TellsAProcessFromAnotherWithItsPid) {
  const ProcessId self = identify(getpid());
  EXPECT_TRUE(is_alive(self));
  EXPECT_EQ(Attempt::from_value(Attempt{.process = self}.to_value()).process, self);
  EXPECT_FALSE(is_alive({self.pid, self.start_ticks - 1, self.boot}));
  EXPECT_FALSE(is_alive({self.pid, self.start_ticks, "an earlier boot"}));
  EXPECT_FALSE(is_alive(identify(std::numeric_limits<pid_t>::max())));
  EXPECT_FALSE(Attempt::from_value(Value::map({{"pid", -1}})).process);
}

TEST(ExitWatch, ReportsAnEndBeforeOrAfterItsMaking) {
  io::Loop loop;
  const auto child =
      io::Process::spawn(loop, {.program = "sleep", .arguments = {"sleep", "300"}}, {});
  ASSERT_TRUE(child);
  const ProcessId id = identify(child->pid());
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
