#include "agent/operator/hooks/hooks.h"

#include <gmock/gmock.h>
#include <hooks_example.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "agent/masters/fake_masters.h"
#include "agent/operator/hooks/hook_files.h"
#include "base/file.h"
#include "base/log.h"
#include "base/testing.h"

namespace holdfast::hooks {
namespace {

using testing::HasSubstr;

class HookedMasters : public masters::FakeMasters {
 public:
  HookedMasters() : FakeMasters({}) {}
  void connect(const api::ConnectEvent& event) { connected_.fire(event); }
  void disconnect(const api::DisconnectEvent& event) { disconnected_.fire(event); }
};

TEST(HookApi, TheExampleOfTheManualWorks) {
  HookedMasters masters;
  std::vector<std::string> lines;
  {
    const Diary diary(masters, lines);
    masters.connect({.master = "a"});
    masters.disconnect({.master = "a", .reason = Reason::kSilent});
    masters.connect({.master = "b", .outage = 7s});
  }
  masters.disconnect({.master = "b"});
  EXPECT_THAT(lines, testing::ElementsAre("first contact with a", "lost a: silent", "b after 7 s"));
}

class ExecutableHooks : public testing::Test {
 protected:
  // In the script, $OUT is the file that notes() reads.
  std::string add(const std::string& name, const std::string& script, mode_t mode = 0755) {
    std::string path = directory_ / name;
    EXPECT_TRUE(make_directories(parent_directory(path), 0755));
    EXPECT_TRUE(replace_file(path, cat("#!/bin/sh\nOUT=", directory_ / "out", '\n', script), mode));
    return path;
  }
  std::string notes() {
    EXPECT_TRUE(loop_.run_until([this] { return hooks_.idle(); }, 60s));
    return read_file(directory_ / "out", 1U << 20U).value_or("");
  }
  std::string last_failure() { return cat(hooks_.status()["last_failure"].text()); }
  bool dies(std::string_view pid) {
    const auto is_dead = [pid] {
      const auto status = read_file(cat("/proc/", trim(pid), "/stat"), 4096);
      return !status || status->find(") Z") != std::string::npos;
    };
    return !pid.empty() && loop_.run_until(is_dead, 30s);
  }

  TemporaryDirectory directory_;
  io::Loop loop_;
  HookedMasters masters_;
  Hooks hooks_{loop_, masters_, {.directory = directory_.path(), .minion_id = "web1"}};
};

TEST_F(ExecutableHooks, RunInNameOrderAndInTheOrderOfEvents) {
  add("on_connect/20-second", "echo second >>$OUT");
  add("on_connect/10-first", "sleep 0.05; echo first >>$OUT");
  add("on_disconnect/gone", "echo gone >>$OUT");
  for (const char* leftover : {".hidden", "x~", "x.dpkg-old", "x.rpmsave", "x.disabled"}) {
    add(cat("on_connect/", leftover), "echo leftover >>$OUT");
  }
  add("on_connect/README", "echo plain >>$OUT", 0644);
  masters_.connect({});
  masters_.disconnect({});
  masters_.connect({});
  EXPECT_EQ(notes(), "first\nsecond\ngone\nfirst\nsecond\n");
  EXPECT_EQ(last_failure(), "");
}

TEST_F(ExecutableHooks, GetTheEventAsPlainText) {
  add("on_disconnect/env", "env | grep ^HOLDFAST_ | sort >$OUT");
  masters_.disconnect({.group = "eu",
                       .master = "$(id) ;x",
                       .address = {IpAddress::parse("fd00::1").value_or(IpAddress()), 4516},
                       .reason = Reason::kSilent,
                       .detail = "no answer",
                       .outage = 7500ms});
  EXPECT_EQ(notes(),
            "HOLDFAST_ADDRESS=fd00::1\nHOLDFAST_DETAIL=no answer\nHOLDFAST_EVENT=disconnect\n"
            "HOLDFAST_GROUP=eu\nHOLDFAST_ID=web1\nHOLDFAST_MASTER=$(id) ;x\nHOLDFAST_OUTAGE=7\n"
            "HOLDFAST_PORT=4516\nHOLDFAST_REASON=silent\n");
}

TEST_F(ExecutableHooks, AFailureIsReportedWithItsLastLineAndStopsNoOther) {
  ASSERT_TRUE(replace_file(add("on_connect/0", ""), "#!/no/such/shell\n", 0755));
  add("on_connect/1", "echo fine; printf 'no route' >&2; exit 3");
  add("on_connect/2", "echo ran >$OUT");
  masters_.connect({});
  EXPECT_EQ(notes(), "ran\n");
  EXPECT_EQ(hooks_.status()["failures"], Value(2));
  EXPECT_THAT(last_failure(),
              HasSubstr("/1 failed: exited with status 3; its last line: no route"));
}

TEST_F(ExecutableHooks, AHungOneIsKilledWithItsChildrenThoughTheyIgnoreSigterm) {
  hooks_.reconfigure({.directory = directory_.path(), .timeout = 2s});
  add("on_connect/hang", "trap '' TERM; sleep 600 & echo $! >$OUT; wait");
  masters_.connect({});
  EXPECT_TRUE(dies(notes()));
  EXPECT_THAT(last_failure(), HasSubstr("ran over 2 s"));
}

TEST_F(ExecutableHooks, AFloodIsCutOff) {
  for (const char* flood : {"exec yes", "exec cat /dev/zero"}) {
    add("on_connect/flood", flood);
    masters_.connect({});
    notes();
    EXPECT_THAT(last_failure(), HasSubstr("wrote over 16 MiB"));
  }
  EXPECT_EQ(hooks_.status()["failures"], Value(2));
}

TEST_F(ExecutableHooks, OutputUpToTheLimitIsTakenAndItsFirstLinesAreLogged) {
  ASSERT_TRUE(log::configure({.stderr_level = log::Level::kQuiet,
                              .file = directory_ / "log",
                              .file_level = log::Level::kInfo}));
  add("on_connect/long", cat("yes ", std::string(5000, 'x'), " | head -c ", kMaxHookOutputBytes));
  masters_.connect({});
  notes();
  ASSERT_TRUE(log::configure({}));
  EXPECT_EQ(last_failure(), "");
  const std::string logged = read_file(directory_ / "log", 1U << 20U).value_or("");
  const auto is_cut = [](std::string_view line) {
    return line.ends_with(": " + std::string(kMaxHookLineBytes, 'x'));
  };
  EXPECT_EQ(std::ranges::count_if(split(logged, "\n"), is_cut), kMaxHookLinesLogged);
  EXPECT_THAT(logged, testing::EndsWith("the rest of its output is not logged\n"));
}

TEST_F(ExecutableHooks, WhatOneLeavesInTheBackgroundHoldsUpNothingAndLivesOn) {
  add("on_connect/1", "(until [ -e $OUT ]; do sleep 0.05; done; echo late && echo alive >>$OUT) &");
  add("on_connect/2", "echo next >>$OUT");
  masters_.connect({});
  EXPECT_TRUE(loop_.run_until([this] { return notes() == "next\nalive\n"; }, 30s));
}

TEST_F(ExecutableHooks, AFullQueueDropsPairsSoThatEventsStillAlternate) {
  add("on_connect/note", "printf +$HOLDFAST_MASTER >>$OUT");
  add("on_disconnect/note", "printf -- -$HOLDFAST_MASTER >>$OUT");
  masters_.connect({.master = "b"});
  for (int i = 0; i < 100; ++i) {
    masters_.connect({.master = "a"});
    masters_.disconnect({.master = "a"});
  }
  EXPECT_THAT(notes(), testing::MatchesRegex(R"(\+b(\+a-a){31})"));
  EXPECT_EQ(hooks_.status()["dropped"], Value(138));
}

TEST_F(ExecutableHooks, OneThatOthersCouldChangeIsRefused) {
  const std::string hook = add("a/on_connect/hook", "echo ran >$OUT");
  const std::string link = directory_ / "a/on_connect/link";
  const std::string target = add("b/target", "");
  std::filesystem::create_symlink("../../b/target", link);
  const auto refused_with = [&](const std::string& path, mode_t mode, const std::string& run) {
    EXPECT_TRUE(check_hook_is_ours(run));
    EXPECT_EQ(chmod(path.c_str(), mode), 0);
    const bool refused = !check_hook_is_ours(run);
    EXPECT_EQ(chmod(path.c_str(), 0755), 0);
    return refused;
  };
  EXPECT_TRUE(refused_with(hook, 0775, hook));
  EXPECT_TRUE(refused_with(hook, 0757, hook));
  EXPECT_TRUE(refused_with(directory_ / "a/on_connect", 01777, hook));
  EXPECT_TRUE(refused_with(directory_ / "a", 0777, hook));
  EXPECT_FALSE(refused_with(directory_ / "a", 01777, hook));
  EXPECT_TRUE(refused_with(target, 0777, link));
  EXPECT_TRUE(refused_with(directory_ / "b", 0777, link));

  // Only root can give a file away.
  ASSERT_EQ(geteuid() == 0 ? chown(hook.c_str(), 65534, 0) : chmod(hook.c_str(), 0777), 0);
  hooks_.reconfigure({.directory = directory_ / "a"});
  masters_.connect({});
  EXPECT_EQ(notes(), "");
  EXPECT_THAT(last_failure(), HasSubstr("/hook is refused"));
}

}  // namespace
}  // namespace holdfast::hooks
