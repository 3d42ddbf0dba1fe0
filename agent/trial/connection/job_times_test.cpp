#include "agent/trial/connection/job_times.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <thread>

#include "base/clock.h"
#include "base/file.h"
#include "base/testing.h"

namespace holdfast::trial {
namespace {

class JobTimesTest : public testing::Test {
 protected:
  // The pauses are longer than a tick of the clock that dates files.
  void edit(std::string_view name) {
    std::this_thread::sleep_for(20ms);
    ASSERT_TRUE(replace_file(etc / name, "", 0644));
    std::this_thread::sleep_for(20ms);
  }

  io::Loop loop;
  TemporaryDirectory etc;
  TemporaryDirectory state;
  std::optional<JobTimes> times{std::in_place, loop, state / "jobs"};
};

TEST_F(JobTimesTest, TellsAJobsEditFromThoseBeforeAndAfterIt) {
  edit("before");
  times->set_at_work(true);
  edit("during");
  ASSERT_EQ(unlink((etc / "during").c_str()), 0);
  EXPECT_TRUE(times->spans().changed_by_a_job({etc / "during"})) << "a removal";
  edit("during");
  times->set_at_work(false);
  edit("after");
  EXPECT_FALSE(times->spans().changed_by_a_job({etc / "before"}));
  EXPECT_TRUE(times->spans().changed_by_a_job({etc / "during"}));
  EXPECT_FALSE(times->spans().changed_by_a_job({etc / "after"}));
}

TEST_F(JobTimesTest, ALocalJobCountsFromItsStartThoughItIsNoticedLate) {
  edit("before");
  const WallTime start = wall_now();
  edit("unnoticed");
  times->set_at_work(true);
  times->set_local_work(start);
  times->set_at_work(false);
  edit("alone");
  times->set_local_work(std::nullopt);
  edit("after");
  EXPECT_FALSE(times->spans().changed_by_a_job({etc / "before"}));
  EXPECT_TRUE(times->spans().changed_by_a_job({etc / "unnoticed"}));
  EXPECT_TRUE(times->spans().changed_by_a_job({etc / "alone"}));
  EXPECT_FALSE(times->spans().changed_by_a_job({etc / "after"}));
}

TEST_F(JobTimesTest, AShortLocalJobIsStoredOnlyAtTheStop) {
  times->set_local_work(wall_now());
  edit("during");
  times->set_local_work(std::nullopt);
  EXPECT_FALSE(path_exists(state / "jobs"));
  times->flush();
  times.emplace(loop, state / "jobs");
  EXPECT_TRUE(times->spans().changed_by_a_job({etc / "during"}));
}

TEST_F(JobTimesTest, AJobThatOutlivesTheDaemonCountsUntilTheNextOneStarts) {
  times->set_at_work(true);
  times->flush();
  times.reset();
  edit("unseen");
  times.emplace(loop, state / "jobs");
  edit("later");
  EXPECT_TRUE(times->spans().changed_by_a_job({etc / "unseen"}));
  EXPECT_FALSE(times->spans().changed_by_a_job({etc / "later"}));
}

}  // namespace
}  // namespace holdfast::trial
