#include "agent/trial/guard/saved_files.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/testing.h"

namespace holdfast::guard {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class SavedFilesTest : public testing::Test {
 protected:
  void put(std::string_view name, std::string_view text, mode_t mode = 0644) {
    ASSERT_TRUE(make_directories(parent_directory(etc / name), 0755));
    ASSERT_TRUE(replace_file(etc / name, text, mode));
  }
  // Each entry with its type, mode and content.
  [[nodiscard]] std::map<std::string, std::string> tree() const {
    std::map<std::string, std::string> found;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(etc.path())) {
      struct stat status {};
      lstat(entry.path().c_str(), &status);
      found[entry.path()] = cat(status.st_mode, ' ',
                                entry.is_symlink() ? fs::read_symlink(entry).string()
                                                   : read_file(entry.path(), 100).value_or(""));
    }
    return found;
  }
  std::string refusal(const std::string& path) {
    const Result<> saved = save_files({path}, copy);
    EXPECT_FALSE(path_exists(copy));
    return saved ? "saved" : saved.error().message;
  }

  TemporaryDirectory etc;
  TemporaryDirectory store;
  std::string copy = store / "copy";
};

TEST_F(SavedFilesTest, PutsBackEveryKindOfChange) {
  put("rules", std::string_view("old\0\xff", 5), 0640);
  put("removed", "old");
  put("run/stub", "old");
  fs::create_symlink("run/stub", etc / "resolv.conf");
  put("netplan/a", "old");
  put("netplan/deep/b", "old", 0600);
  put("becomes-a-directory", "old");
  put("becomes-a-file/c", "old");
  const auto before = tree();
  ASSERT_TRUE(save_files({etc / "rules", etc / "removed", etc / "resolv.conf", etc / "netplan/",
                          etc / "absent", etc / "absent-too", etc / "no/such/parent",
                          etc / "becomes-a-directory", etc / "becomes-a-file"},
                         copy));

  put("rules", "new", 0666);
  put("run/stub", "new");
  put("resolv.conf", "new");
  put("netplan/new/d", "new");
  put("absent", "new");
  put("absent-too/e", "new");
  for (const char* name : {"removed", "netplan/deep", "becomes-a-directory", "becomes-a-file"}) {
    fs::remove_all(etc / name);
  }
  put("becomes-a-directory/f", "new");
  put("becomes-a-file", "new");
  chmod((etc / "netplan").c_str(), 0700);
  ASSERT_NE(tree(), before);

  for (int round = 0; round < 2; ++round) {
    const Result<> restored = restore_files(copy);
    ASSERT_TRUE(restored) << restored.error().message;
    EXPECT_EQ(tree(), before);
  }
}

TEST_F(SavedFilesTest, LeavesAloneWhatHasNotChangedOrWasNotNamed) {
  put("same", "old");
  put("other", "old");
  fs::create_hard_link(etc / "same", etc / "twin");
  ASSERT_TRUE(save_files({etc / "same", etc / "link"}, copy));
  put("other", "new");
  fs::create_directory_symlink(etc.path(), etc / "link");

  ASSERT_TRUE(restore_files(copy));
  EXPECT_TRUE(fs::equivalent(etc / "same", etc / "twin"));
  EXPECT_EQ(read_file(etc / "other", 100), "new");
  EXPECT_FALSE(fs::is_symlink(etc / "link"));
}

TEST_F(SavedFilesTest, RefusesWhatItCouldNotPutBack) {
  ASSERT_EQ(mkfifo((etc / "fifo").c_str(), 0600), 0);
  EXPECT_THAT(refusal(etc.path()), HasSubstr("fifo is no file, directory or link"));
  put("large", "");
  fs::resize_file(etc / "large", kMostSavedBytes + 1);
  EXPECT_THAT(refusal(etc / "large"), HasSubstr("larger than the limit"));
  fs::create_symlink("loop", etc / "loop");
  EXPECT_THAT(refusal(etc / "loop"), HasSubstr("too many links"));
  EXPECT_THAT(refusal("relative"), HasSubstr("no absolute path"));
  EXPECT_THAT(refusal(store.path()), HasSubstr("keeps the copies"));
  EXPECT_THAT(refusal(etc / "large/below"), HasSubstr("Not a directory"));
}

TEST_F(SavedFilesTest, GoesOnPastAFileThatCannotBePutBack) {
  put("a/file", "old");
  put("b", "old");
  ASSERT_TRUE(save_files({etc / "a/file", etc / "b"}, copy));
  fs::remove_all(etc / "a");
  put("a", "in the way");
  put("b", "new");
  EXPECT_THAT(restore_files(copy).error().message, HasSubstr("a/file is not put back"));
  EXPECT_EQ(read_file(etc / "b", 100), "old");
}

}  // namespace
}  // namespace holdfast::guard
