#include "agent/trial/store.h"

#include <gtest/gtest.h>

#include "agent/wire/msgpack.h"
#include "base/file.h"
#include "base/testing.h"

namespace holdfast::trial {
namespace {

TEST(TrialStore, GivesBackWhatItWasGiven) {
  const TemporaryDirectory top;
  ASSERT_EQ(open_trials(top / "new"), std::vector<Trial>());
  const std::vector<Trial> trials{{.id = "a",
                                   .name = "firewall",
                                   .timeout = 5s,
                                   .plan = Value::map({{"undo", "true"}}),
                                   .state = State::kUndoing,
                                   .answered_before = true,
                                   .running = true,
                                   .boot = "b",
                                   .deadline = MonoTime(7h),
                                   .restarts = 2,
                                   .undo_tries = 1,
                                   .cause = "c",
                                   .finding = "f"},
                                  {.id = "b", .state = State::kKept, .reported = true}};
  ASSERT_TRUE(write_trials(top / "new", trials));
  EXPECT_EQ(open_trials(top / "new"), trials);
}

TEST(TrialStore, RefusesANewerFormatUntouched) {
  const TemporaryDirectory top;
  const std::string newer = wire::pack(Value::map({{"version", kStoreVersion + 1}}));
  ASSERT_TRUE(replace_file(top / "trials", newer, 0600));
  EXPECT_EQ(open_trials(top.path()).error().code, ENOTSUP);
  EXPECT_EQ(read_file(top / "trials", 100), newer);
}

TEST(TrialStore, SetsDamageAside) {
  const TemporaryDirectory top;
  ASSERT_TRUE(write_trials(top.path(), {{.id = "a"}}));
  const std::string cut = read_file(top / "trials", 1000)->substr(0, 40);
  ASSERT_TRUE(replace_file(top / "trials", cut, 0600));
  EXPECT_EQ(read_trials(top.path()).error().code, EBADMSG);
  EXPECT_EQ(open_trials(top.path()), std::vector<Trial>());
  EXPECT_EQ(read_file(top / "trials.damaged", 100), cut);
}

}  // namespace
}  // namespace holdfast::trial
