#include "base/file.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/testing.h"

namespace holdfast {
namespace {

TEST(File, IsReplacedWholeWithItsModeAndLeavesNothingBeside) {
  const TemporaryDirectory directory;
  ASSERT_TRUE(replace_file(directory / "key", "old", 0644));
  ASSERT_TRUE(replace_file(directory / "key", "new", 0400));
  EXPECT_EQ(read_file(directory / "key", 3), "new");
  struct stat status {};
  ASSERT_EQ(stat((directory / "key").c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 0777U, 0400U);
  EXPECT_EQ(list_directory(directory.path()), std::vector<std::string>{"key"});
}

TEST(File, IsCreatedByTheFirstWriterOnly) {
  const TemporaryDirectory directory;
  ASSERT_TRUE(create_file(directory / "key", "first", 0600));
  const auto second = create_file(directory / "key", "second", 0600);
  ASSERT_FALSE(second);
  EXPECT_EQ(second.error().code, EEXIST);
  EXPECT_EQ(read_file(directory / "key", 100), "first");
}

TEST(File, IsNotReadPastTheLimit) {
  const auto endless = read_file("/dev/zero", 100'000);
  ASSERT_FALSE(endless);
  EXPECT_EQ(endless.error().code, EFBIG);
}

TEST(LogFile, GetsOneLineAMessageAndFollowsARotation) {
  const TemporaryDirectory directory;
  const std::string path = directory / "salt/minion";
  ASSERT_TRUE(log::configure({log::Level::kQuiet, path, log::Level::kInfo}));
  log::debug("too fine");
  log::info("one\nforged");
  ASSERT_EQ(rename(path.c_str(), (path + ".1").c_str()), 0);
  log::error("two");
  ASSERT_TRUE(log::configure({}));
  EXPECT_EQ(read_file(path + ".1", 1000).value_or("").substr(24), "[INFO    ] one\\nforged\n");
  EXPECT_EQ(read_file(path, 1000).value_or("").substr(24), "[ERROR   ] two\n");
}

TEST(LogFile, CutsALongMessage) {
  const TemporaryDirectory directory;
  ASSERT_TRUE(log::configure({.stderr_level = log::Level::kQuiet, .file = directory / "log"}));
  const std::string longest(8192, 'x');
  log::error(longest);
  log::error(std::string(1'000'000, 'x'));
  ASSERT_TRUE(log::configure({}));
  const std::string logged = read_file(directory / "log", 20'000).value_or("");
  const std::vector<std::string_view> lines = split(logged, "\n");
  ASSERT_EQ(lines.size(), 3U);
  EXPECT_TRUE(lines[0].ends_with("] " + longest));
  EXPECT_TRUE(lines[1].ends_with("] " + longest + "..."));
}

}  // namespace
}  // namespace holdfast
