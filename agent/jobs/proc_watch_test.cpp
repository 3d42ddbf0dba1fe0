#include "agent/jobs/proc_watch.h"

#include <gtest/gtest.h>

namespace holdfast::jobs {
namespace {

TEST(StartOfNewJob, IsInItsJidUnlessThatIsFarOffOrNoTime) {
  const WallTime now(1'700'000'000s);  // 2023-11-14 22:13:20 UTC
  const auto age = [now](std::string_view jid) { return now - start_of_new_job(jid, now); };
  EXPECT_EQ(age("20231114221318050000"), 1960ms);
  EXPECT_EQ(age("20231114221318050000_4711"), 1960ms);
  EXPECT_EQ(age("20231114120000000000"), 10010ms);
  EXPECT_EQ(age("20231115120000000000"), 10ms);
  EXPECT_EQ(age("req"), 10ms);
}

}  // namespace
}  // namespace holdfast::jobs
