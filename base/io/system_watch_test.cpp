#include "base/io/system_watch.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "base/io/damper.h"
#include "base/io/file_watch.h"
#include "base/io/private_machine.h"
#include "base/io/process.h"
#include "base/testing.h"

namespace holdfast::io {
namespace {

class Watched {
 public:
  // Whether this, and nothing else, is told.
  testing::AssertionResult told(SystemChange change) {
    loop_.run_until([this] { return !changes_.empty(); }, 20s);
    const auto seen = std::exchange(changes_, {});
    if (seen == std::vector{change}) return testing::AssertionSuccess();
    return testing::AssertionFailure() << testing::PrintToString(seen);
  }

  bool stays_quiet() {
    return !loop_.run_until([this] { return !changes_.empty(); }, 200ms);
  }

 private:
  Loop loop_;
  std::vector<SystemChange> changes_;
  SystemWatch watch_{loop_, [this](SystemChange change) { changes_.push_back(change); }};
};

void run_ip(std::vector<std::string> arguments) {
  Loop loop;
  std::optional<ExitStatus> exit;
  arguments.insert(arguments.begin(), "ip");
  const auto child = Process::spawn(loop, {.program = "ip", .arguments = arguments},
                                    [&](ExitStatus status) { exit = status; });
  ASSERT_TRUE(child) << child.error().message;
  ASSERT_TRUE(loop.run_until([&] { return exit.has_value(); }, 20s));
  ASSERT_EQ(exit.value_or(ExitStatus{1}).code, 0);
}

TEST(SystemWatch, SeesAFileAppearChangeBeReplacedAndGo) {
  on_private_machine([] {
    Watched watched;
    put_file("/etc/hosts", "one");
    EXPECT_TRUE(watched.told(SystemChange::kHosts));
    put_file("/etc/hosts", "two");
    EXPECT_TRUE(watched.told(SystemChange::kHosts));
    ASSERT_TRUE(replace_file("/etc/hosts", "three", 0644));
    EXPECT_TRUE(watched.told(SystemChange::kHosts));
    put_file("/etc/hosts", "the new file is watched too");
    EXPECT_TRUE(watched.told(SystemChange::kHosts));
    std::filesystem::remove("/etc/hosts");
    EXPECT_TRUE(watched.told(SystemChange::kHosts));
  });
}

TEST(SystemWatch, IgnoresOtherFilesAndTheSameContent) {
  on_private_machine([] {
    put_file("/etc/hosts", "same");
    Watched watched;
    put_file("/etc/hosts.allow", "other");
    ASSERT_TRUE(replace_file("/etc/hosts", "same", 0644));
    EXPECT_TRUE(watched.stays_quiet());
    put_file("/etc/hosts", "changed");
    EXPECT_TRUE(watched.told(SystemChange::kHosts));
  });
}

TEST(SystemWatch, FollowsALinkIntoADirectoryThatComesLater) {
  on_private_machine([] {
    std::filesystem::create_symlink("../etc/run/resolve/stub.conf", "/etc/resolv.conf");
    Watched watched;
    std::filesystem::create_directories("/etc/run/resolve");
    EXPECT_TRUE(watched.stays_quiet());
    put_file("/etc/run/resolve/stub.conf", "one");
    EXPECT_TRUE(watched.told(SystemChange::kResolvConf));
    ASSERT_TRUE(replace_file("/etc/run/resolve/stub.conf", "two", 0644));
    EXPECT_TRUE(watched.told(SystemChange::kResolvConf));

    put_file("/etc/vpn.conf", "three");
    std::filesystem::create_symlink("/etc/vpn.conf", "/etc/new");
    std::filesystem::rename("/etc/new", "/etc/resolv.conf");
    EXPECT_TRUE(watched.told(SystemChange::kResolvConf));
    put_file("/etc/vpn.conf", "four");
    EXPECT_TRUE(watched.told(SystemChange::kResolvConf));
  });
}

TEST(SystemWatch, SurvivesALoopOfLinks) {
  on_private_machine([] {
    std::filesystem::create_symlink("hosts", "/etc/hosts");
    Watched watched;
    ASSERT_TRUE(replace_file("/etc/hosts", "mended", 0644));
    EXPECT_TRUE(watched.told(SystemChange::kHosts));
  });
}

TEST(SystemWatch, SeesABindMountAndWritesFromItsOtherSide) {
  const TemporaryDirectory outside;
  on_private_machine([&] {
    put_file("/etc/hosts", "below");
    put_file(outside / "hosts", "mounted");
    Watched watched;
    ASSERT_EQ(mount((outside / "hosts").c_str(), "/etc/hosts", nullptr, MS_BIND, nullptr), 0);
    EXPECT_TRUE(watched.told(SystemChange::kHosts));
    put_file(outside / "hosts", "changed outside");
    EXPECT_TRUE(watched.told(SystemChange::kHosts));
    ASSERT_EQ(umount("/etc/hosts"), 0);
    EXPECT_TRUE(watched.told(SystemChange::kHosts));
  });
}

TEST(SystemWatch, SeesAddressesRoutesAndLinks) {
  on_private_machine([] {
    Watched watched;
    // Bringing loopback up can still have had an IPv6 route to add.
    while (!watched.stays_quiet()) ASSERT_TRUE(watched.told(SystemChange::kNetwork));
    run_ip({"link", "set", "lo", "alias", "no-news"});
    EXPECT_TRUE(watched.stays_quiet());

    run_ip({"address", "add", "192.0.2.1/32", "dev", "lo"});
    EXPECT_TRUE(watched.told(SystemChange::kNetwork));
    run_ip({"route", "add", "198.51.100.0/24", "dev", "lo"});
    EXPECT_TRUE(watched.told(SystemChange::kNetwork));
    set_loopback(false);
    EXPECT_TRUE(watched.told(SystemChange::kNetwork));
  });
}

// No test may set the machine's clock, so this asks the kernel what it has been told.
TEST(SystemWatch, AsksTheKernelToReportAClockStep) {
  const Watched watched;
  int armed = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fdinfo")) {
    const std::string info = read_file(entry.path(), 65536).value_or("");
    if (info.find("clockid: 0\nticks: 0\nsettime flags: 03\n") != std::string::npos) ++armed;
  }
  EXPECT_EQ(armed, 1);
}

TEST(DirectoryWatch, TellsOfAFileRenamedIn) {
  const TemporaryDirectory directory;
  Loop loop;
  int arrivals = 0;
  DirectoryWatch watch(loop, [&] { ++arrivals; });
  EXPECT_EQ(watch.watch(directory / "missing").error().code, ENOENT);
  ASSERT_TRUE(watch.watch(directory.path()));
  ASSERT_TRUE(replace_file(directory / "one", "1", 0600));
  ASSERT_TRUE(replace_file(directory / "two", "2", 0600));
  ASSERT_TRUE(loop.run_until([&] { return arrivals > 0; }, 20s));
  EXPECT_EQ(arrivals, 1);
}

TEST(Damper, SlowsDownUnderAStreamOfPrompts) {
  Loop loop;
  int calls = 0;
  Damper damper(loop, 10ms, 1min, [&] { ++calls; });
  const MonoTime start = mono_now();
  ASSERT_TRUE(loop.run_until(
      [&] {
        damper.prompt();
        return calls == 5;
      },
      30s));
  EXPECT_GE(mono_now() - start, 10ms + 20ms + 40ms + 80ms + 160ms);
}

}  // namespace
}  // namespace holdfast::io
