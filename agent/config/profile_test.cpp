#include "agent/config/profile.h"

#include <gmock/gmock.h>

#include "agent/config/testing.h"

namespace holdfast::config {
namespace {

using ProfileTest = ConfigTest;

TEST_F(ProfileTest, MeteredChangesOnlyWhatIsNotSet) {
  const Config usual = toml("");
  const Config metered = toml("[link]\nprofile = 'Metered'\n");
  for (const ProfileDefault& row : kMeteredDefaults) {
    EXPECT_GT(metered.duration(row.key), usual.duration(row.key)) << row.key;
    EXPECT_FALSE(metered.is_set(row.key));
  }
  write("minion", "master_alive_interval: 5");
  const Config mixed = toml("[link]\nprofile = 'metered'\nprobe_timeout = 2\n");
  EXPECT_EQ(mixed.duration("master_alive_interval"), 5s);
  EXPECT_EQ(mixed.duration("link.probe_timeout"), 2s);
  EXPECT_EQ(mixed.duration("link.renew_interval"), 2h);
}

TEST_F(ProfileTest, AnUnknownOneIsRefused) {
  EXPECT_THAT(refusal("[link]\nprofile = 'meterd'\n", "holdfast.toml"),
              testing::HasSubstr("link.profile: expected"));
}

}  // namespace
}  // namespace holdfast::config
