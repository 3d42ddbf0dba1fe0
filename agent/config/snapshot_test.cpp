#include "agent/config/snapshot.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "agent/config/testing.h"

namespace holdfast::config {
namespace {

class Snapshots : public ConfigTest {
 protected:
  Snapshots() {
    write("minion", "include: [more/*, none]\nmaster: a\n");
    write("minion.d/1.conf", "grains: {x: 1}\ninclude: deeper/z");
    write("minion.d/deeper/z", "z: 1");
    write("more/empty", "");
    write("holdfast.toml", "[link]\nprobe_timeout = 3");
  }
};

TEST_F(Snapshots, GiveTheSameConfigWhateverBecomesOfTheFiles) {
  const Config before = loaded();
  ASSERT_TRUE(before.snapshot().save(directory / "copy"));
  std::filesystem::remove_all(directory / "minion.d");
  write("minion", "master: [");
  write("minion.d/2.conf", "master: b");
  write("minion_id", "another");

  const Config after = Config::restore(Snapshot::load(directory / "copy").value()).value();
  EXPECT_EQ(after.values(), before.values());
  EXPECT_EQ(after.duration("link.probe_timeout"), 3s);
  EXPECT_EQ(relative(after.origin("z").describe()), "minion.d/deeper/z:1");
  EXPECT_EQ(after.paths(), before.paths());
  EXPECT_EQ(after.snapshot(), before.snapshot());
  EXPECT_TRUE(after.restored() && !before.restored());
}

TEST_F(Snapshots, FollowTheScheduleThatJobsWriteAndNothingElseInItsFile) {
  const Snapshot snapshot = loaded().snapshot();
  write("minion.d/_schedule.conf", "schedule: {j: {seconds: 1}}\nmaster_finger: nonsense");
  const Config config = Config::restore(snapshot).value();
  EXPECT_EQ(config.values()["schedule"]["j"]["seconds"], Value(1));
  EXPECT_EQ(config.snapshot(), snapshot);
}

TEST_F(Snapshots, AreRefusedIfCutShortChangedOrNewer) {
  const std::string bytes = loaded().snapshot().encode();
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    EXPECT_EQ(Snapshot::decode(bytes.substr(0, at)).error().code, EBADMSG) << at;
    std::string changed = bytes;
    changed[at] = static_cast<char>(~changed[at]);
    EXPECT_EQ(Snapshot::decode(changed).error().code, EBADMSG) << at;
  }
  EXPECT_EQ(Snapshot::decode("holdfast config, format 2\n").error().code, ENOTSUP);
}

TEST_F(Snapshots, AreNotTakenFromAFileThatOthersCanWriteOrThroughALink) {
  const std::string path = directory / "copy";
  ASSERT_TRUE(loaded().snapshot().save(path));
  std::filesystem::create_symlink(path, directory / "link");
  EXPECT_EQ(Snapshot::load(directory / "link").error().code, ELOOP);
  ASSERT_EQ(chmod(path.c_str(), 0620), 0);
  EXPECT_EQ(Snapshot::load(path).error().code, EPERM);
}

}  // namespace
}  // namespace holdfast::config
