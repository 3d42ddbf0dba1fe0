#include "base/log.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "base/file.h"
#include "base/log_queue.h"
#include "base/testing.h"

namespace holdfast {
namespace {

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

TEST(LogFile, IsNeverALinkOrAFifo) {
  const TemporaryDirectory directory;
  const std::string path = directory / "log";
  const std::string other = directory / "other";
  ASSERT_TRUE(replace_file(other, "kept", 0600));
  const auto fifo = [](const char* /*target*/, const char* name) { return mkfifo(name, 0600); };
  for (const auto plant : std::array<int (*)(const char*, const char*), 3>{symlink, link, fifo}) {
    ASSERT_TRUE(log::configure({.stderr_level = log::Level::kQuiet, .file = path}));
    ASSERT_EQ(unlink(path.c_str()), 0);
    ASSERT_EQ(plant(other.c_str(), path.c_str()), 0);
    log::error("while it runs");
    const auto configured = log::configure({.stderr_level = log::Level::kQuiet, .file = path});
    ASSERT_FALSE(configured);
    EXPECT_THAT(configured.error().message, testing::EndsWith("a link, or not a plain file"));
    log::error("from the start");
    ASSERT_EQ(unlink(path.c_str()), 0);
  }
  ASSERT_TRUE(log::configure({}));
  EXPECT_EQ(read_file(other, 1000).value_or(""), "kept");
}

TEST(LogFile, IsReachedThroughOurOwnLinksAlone) {
  const TemporaryDirectory directory;
  const std::string step = directory / "step";
  ASSERT_TRUE(make_directories(directory / "real", 0700));
  ASSERT_EQ(symlink("real", step.c_str()), 0);
  EXPECT_TRUE(log::configure({.file = step + "/ours"}));
  EXPECT_TRUE(path_exists(directory / "real/ours"));
  ASSERT_TRUE(log::configure({}));
  if (lchown(step.c_str(), 65534, 65534) != 0) GTEST_SKIP() << "only root can give a link away";
  EXPECT_FALSE(log::configure({.file = step + "/theirs"}));
  EXPECT_FALSE(path_exists(directory / "real/theirs"));
  ASSERT_TRUE(log::configure({}));
}

// These run in a child, since the log never comes back from the background.
TEST(LogQueueDeathTest, IsWrittenOutBeforeAnAbort) {
  const auto crash = [] {
    log::write_in_background();
    for (int line = 0; line < 100; ++line) log::error("line ", line);
    HOLDFAST_CHECK(getpid() == 0);
  };
  EXPECT_EXIT(crash(), testing::KilledBySignal(SIGABRT), "line 99\n.*CRITICAL. broken invariant");
}

// Notes in `report` what comes out of a standard error that was not read for a while.
[[noreturn]] void flood_unread_stderr(int lines, const std::string& report) {
  std::array<int, 2> ends{};
  HOLDFAST_CHECK(pipe(ends.data()) == 0 && dup2(ends[1], STDERR_FILENO) >= 0);
  log::write_in_background();
  for (int line = 0; line < lines; ++line) log::error(std::string(1000, 'x'));
  const uint64_t dropped = log::dropped_lines();
  std::string text;
  for (uint64_t told = 0; told < dropped;) {
    std::array<char, 4096> chunk{};
    const ssize_t got = read(ends[0], chunk.data(), chunk.size());
    HOLDFAST_CHECK(got > 0);
    // A line is one write, but a read can end inside it.
    text.append(chunk.data(), static_cast<size_t>(got));
    if (!text.ends_with('\n') || text.find("Lines dropped") == std::string::npos) continue;
    told = 0;
    for (const std::string_view line : split(text, "\n")) {
      told += parse_integer(line.substr(line.rfind(' ') + 1)).value_or(0);
    }
  }
  HOLDFAST_CHECK(replace_file(report, text, 0600));
  std::_Exit(0);
}

TEST(LogQueueDeathTest, IsBoundedAndAccountsForEveryLine) {
  const TemporaryDirectory directory;
  constexpr int kLines = 2000;
  EXPECT_EXIT(flood_unread_stderr(kLines, directory / "report"), testing::ExitedWithCode(0), "");
  const std::string text = read_file(directory / "report", 4 * log::kMaxQueuedBytes).value_or("");
  int64_t written = 0;
  int64_t dropped = 0;
  for (const std::string_view line : split(text, "\n")) {
    written += line.ends_with('x') ? 1 : 0;
    dropped += parse_integer(line.substr(line.rfind(' ') + 1)).value_or(0);
  }
  EXPECT_EQ(written + dropped, kLines);
  EXPECT_GT(written, 900);
  EXPECT_GT(dropped, 0);
}

}  // namespace
}  // namespace holdfast
