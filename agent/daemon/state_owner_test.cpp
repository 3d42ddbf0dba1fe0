#include "agent/daemon/state_owner.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "agent/wire/msgpack.h"
#include "base/file.h"
#include "base/testing.h"

namespace holdfast {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

class StateOwner : public testing::Test {
 protected:
  StateOwner() { EXPECT_TRUE(make_directories(directory / "spool", 0700)); }
  [[nodiscard]] std::vector<std::string> after_a_start_as(const char* id) const {
    EXPECT_TRUE(take_over_state(directory.path(), id));
    return list_directory(directory.path()).value();
  }

  TemporaryDirectory directory;
};

TEST_F(StateOwner, ACopyWithANewIdSetsTheStateAsideOnce) {
  EXPECT_THAT(after_a_start_as("web01"), ElementsAre("owner", "spool"));
  EXPECT_THAT(after_a_start_as("web01"), ElementsAre("owner", "spool"));
  const auto aside =
      ElementsAre("owner", StartsWith("owner.other-minion-"), StartsWith("spool.other-minion-"));
  EXPECT_THAT(after_a_start_as("web02"), aside);
  EXPECT_THAT(after_a_start_as("web02"), aside);
}

TEST_F(StateOwner, AStoreOfTheFirstReleaseIsKnownByItsProfiles) {
  const Value profiles = Value::map({{"version", 1}, {"id", "web01"}});
  ASSERT_TRUE(replace_file(directory / "profiles", wire::pack(profiles), 0600));
  EXPECT_THAT(after_a_start_as("web01"), ElementsAre("owner", "profiles", "spool"));
  ASSERT_EQ(unlink((directory / "owner").c_str()), 0);
  EXPECT_THAT(after_a_start_as("web02"), ElementsAre("owner", StartsWith("profiles.other-minion-"),
                                                     StartsWith("spool.other-minion-")));
}

}  // namespace
}  // namespace holdfast
