#include "base/file.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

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

}  // namespace
}  // namespace holdfast
