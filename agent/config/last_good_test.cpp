#include "agent/config/last_good.h"

#include <gmock/gmock.h>

#include "agent/config/testing.h"

namespace holdfast::config {
namespace {

class LastGood : public ConfigTest {
 protected:
  void write_minion(const std::string& text) const {
    write("minion", cat("root_dir: ", directory / "root", "\n", text));
  }

  void run_on(const std::string& text) const {
    write_minion(text);
    const Config config = starting_config(directory.path()).value().config;
    std::filesystem::create_directories(config.paths().state_dir);
    ASSERT_TRUE(LastGoodStore::open(config.paths()).value().keep(config.snapshot().encode()));
  }

  // "MASTER, for REFUSAL", or why there is no start.
  [[nodiscard]] std::string start() const {
    const Result<Starting> starting = starting_config(directory.path());
    return relative(starting
                        ? cat(starting->config.texts("master").at(0), ", for ", starting->refusal)
                        : starting.error().message);
  }

  std::string copy = "root/var/lib/holdfast/last-good-config";
};

TEST_F(LastGood, IsTheLastThatWasInForceAndThereIsNoneAtFirst) {
  write_minion("id: a\nmaster:");
  EXPECT_EQ(start(), "minion:3: master: is empty; name a master, or remove the line");
  run_on("id: a\nmaster: a-long-first-name");
  run_on("id: a\nmaster: second");
  write_minion("id: a\nmaster: third\nuser: no-such-user");
  EXPECT_EQ(start(), "second, for minion:4: user: there is no user 'no-such-user'");
}

TEST_F(LastGood, IsFoundThoughTheFilesNoLongerSayWhereItIs) {
  run_on("id: a\nmaster: m");
  for (const std::string text : {"\x01", "root_dir: /elsewhere\nmaster:", "root_dir: [a]"}) {
    write("minion", text);
    EXPECT_THAT(start(), testing::StartsWith("m, for minion:"));
    EXPECT_EQ(Config::locate(directory.path()).run_dir, directory / "root/run/holdfast");
  }
}

TEST_F(LastGood, BelongsToOneIdAndOneDirectory) {
  run_on("id: a\nmaster: m");
  write_minion("id: b\nmaster: [");
  EXPECT_THAT(start(), testing::EndsWith("it is that of minion 'a', and this is 'b'"));
  write("other/minion", cat("root_dir: ", directory / "root", "\nid: a\nmaster:"));
  EXPECT_FALSE(starting_config(directory / "other"));

  write("root/etc/salt/minion_id", "cached");
  run_on("master: m");
  write("root/etc/salt/minion_id", "\x01");
  EXPECT_THAT(start(), testing::StartsWith("m, for root/etc/salt/minion_id:1: "));
  write_minion("master: [");
  write("root/etc/salt/minion_id", "clone");
  EXPECT_THAT(start(), testing::EndsWith("and this is 'clone'"));
}

TEST_F(LastGood, OutlastsAWriteThatIsCutOff) {
  run_on("id: a\nmaster: m");
  write_minion("id: a\nmaster:");
  std::filesystem::resize_file(directory / copy, 60);
  EXPECT_THAT(start(), testing::StartsWith("m, for "));
  std::filesystem::resize_file(directory / (copy + ".spare"), 0);
  EXPECT_THAT(start(), testing::EndsWith("cannot stand in: " + copy + " is damaged"));
}

TEST_F(LastGood, OfANewerReleaseIsLeftAloneAndALinkIsNotWrittenThrough) {
  run_on("id: a\nmaster: m");
  const std::string newer = "holdfast config, format 2\n";
  write(copy, newer);
  EXPECT_FALSE(LastGoodStore::open(loaded().paths()));
  write_minion("id: a\nmaster:");
  EXPECT_THAT(start(), testing::EndsWith("is from a newer holdfast"));

  std::filesystem::rename(directory / copy, directory / "target");
  std::filesystem::create_symlink(directory / "target", directory / copy);
  run_on("id: a\nmaster: m");
  EXPECT_EQ(read_file(directory / "target", 100).value(), newer);
}

}  // namespace
}  // namespace holdfast::config
