#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/clock.h"
#include "base/io/mailbox.h"
#include "base/io/process.h"
#include "base/io/stream.h"
#include "base/testing.h"

namespace holdfast::io {
namespace {

constexpr Duration kIoDeadline = 60s;

TEST(Timer, NeverFiresEarlyAndMayDestroyItself) {
  Loop loop;
  const MonoTime due = mono_now() + 3500us;
  MonoTime fired;
  std::unique_ptr<Timer> timer;
  timer = std::make_unique<Timer>(loop, [&] {
    timer.reset();
    fired = mono_now();
  });
  timer->start_at(due);
  loop.run();
  EXPECT_GE(fired, due);
}

TEST(Stream, CarriesMoreThanTheKernelHoldsAndThenEnds) {
  Loop loop;
  auto ends = make_socket_pair();
  ASSERT_TRUE(ends);
  std::string received;
  bool ended = false;
  bool flushed = false;
  Stream writer(loop, std::move(ends->first), {.on_flushed = [&] { flushed = true; }});
  const Stream reader(loop, std::move(ends->second),
                      {.on_data = [&](std::string_view bytes) { received += bytes; },
                       .on_end = [&](const std::optional<Error>& error) { ended = !error; }});
  const std::string large(5'000'000, 'x');
  writer.write(large);
  writer.write("end");
  writer.shutdown();
  EXPECT_GT(writer.queued_bytes(), 0U);
  EXPECT_FALSE(flushed);
  ASSERT_TRUE(loop.run_until([&] { return ended; }, kIoDeadline));
  EXPECT_TRUE(flushed);
  EXPECT_TRUE(received == large + "end");
}

TEST(Stream, ReportsAnImmediateFailureOnALaterTurn) {
  Loop loop;
  std::optional<Error> failure;
  // An IPv4 socket cannot connect to an IPv6 address, and the kernel says so at once.
  const auto stream =
      Stream::connect(loop, UniqueFd(socket(AF_INET, SOCK_STREAM, 0)),
                      {IpAddress::parse("::1").value_or(IpAddress()), 9},
                      {.on_end = [&](const std::optional<Error>& error) { failure = error; }});
  EXPECT_FALSE(failure);
  ASSERT_TRUE(loop.run_until([&] { return failure.has_value(); }, kIoDeadline));
  EXPECT_EQ(failure.value_or(Error()).code, EAFNOSUPPORT);
}

TEST(Listener, WorksAtAPathTooLongForASocketAddress) {
  Loop loop;
  const TemporaryDirectory directory;
  const std::string deep = directory / std::string(150, 'd');
  ASSERT_TRUE(make_directories(deep, 0700));
  auto socket = listen_unix(deep + "/control", 0600);
  ASSERT_TRUE(socket);
  bool trusted = false;
  const Listener listener(loop, std::move(*socket),
                          [&](UniqueFd client) { trusted = peer_is_trusted(client.get()); });
  const auto client = connect_unix(deep + "/control");
  ASSERT_TRUE(client);
  EXPECT_TRUE(loop.run_until([&] { return trusted; }, kIoDeadline));
}

TEST(Mailbox, DropsWhatIsPostedAfterItsEnd) {
  Loop loop;
  std::string ran;
  auto mailbox = std::make_unique<Mailbox>(loop);
  const Mailbox::Sender send = mailbox->sender();
  mailbox->run_off_loop([send, &ran] { send([&ran] { ran += "work "; }); },
                        [&] {
                          ran += "done";
                          mailbox.reset();
                          send([&ran] { ran += " late"; });
                        });
  loop.run();
  EXPECT_EQ(ran, "work done");
}

TEST(Process, ReportsItsExitOrWhyItCouldNotStart) {
  Loop loop;
  ExitStatus status;
  const auto child =
      Process::spawn(loop, {"sh", {"sh", "-c", "exit 3"}}, [&](ExitStatus exit) { status = exit; });
  ASSERT_TRUE(child);
  loop.run();
  EXPECT_EQ(status.code, 3);
  const auto missing = Process::spawn(loop, {"/nonexistent", {"x"}}, {});
  ASSERT_FALSE(missing);
  EXPECT_EQ(missing.error().code, ENOENT);
}

std::string output_of(ProcessOptions options) {
  Loop loop;
  Result<FdPair> pipe = make_pipe();
  options.descriptors.resize(std::max<size_t>(options.descriptors.size(), 2), -1);
  options.descriptors[1] = pipe->second.get();
  const auto child = Process::spawn(loop, options, {});
  pipe->second.reset();
  loop.run();
  std::string output(4096, '\0');
  output.resize(std::max<ssize_t>(0, read(pipe->first.get(), output.data(), output.size())));
  return output;
}

TEST(Process, GetsItsEnvironmentDirectoryAndSession) {
  const std::string script = "echo $A; pwd; test $(cut -d' ' -f6 /proc/$$/stat) = $$ && echo leads";
  EXPECT_EQ(output_of({"sh", {"sh", "-c", script}, {{"A=b"}}, "/usr", {}, true}),
            "b\n/usr\nleads\n");
  Loop loop;
  EXPECT_EQ(Process::spawn(loop, {"true", {"true"}, {}, "/nonexistent"}, {}).error().code, ENOENT);
}

TEST(Process, InheritsNoIgnoredOrBlockedSignal) {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  const auto handler = std::signal(SIGUSR2, SIG_IGN);
  // The last seven digits of each mask: the runner of the tests may ignore signals above those.
  EXPECT_EQ(output_of({"grep", {"grep", "-cE", "^Sig(Blk|Ign):.*0{7}$", "/proc/self/status"}}),
            "2\n");
  std::signal(SIGUSR2, handler);
  pthread_sigmask(SIG_UNBLOCK, &blocked, nullptr);
}

TEST(Process, DescriptorsMayTradePlaces) {
  const UniqueFd zero(open("/dev/zero", O_RDONLY | O_CLOEXEC));
  const UniqueFd full(open("/dev/full", O_RDONLY | O_CLOEXEC));
  std::vector<int> descriptors(std::max(zero.get(), full.get()) + 1, -1);
  descriptors[zero.get()] = full.get();
  descriptors[full.get()] = zero.get();
  const auto path = [](int fd) { return cat("/proc/self/fd/", fd); };
  EXPECT_EQ(output_of({.program = "readlink",
                       .arguments = {"readlink", path(0), path(zero.get()), path(full.get())},
                       .descriptors = descriptors}),
            "/dev/null\n/dev/full\n/dev/zero\n");
}

TEST(Process, ACallbackMayDestroyEveryOwnerAndStartAnother) {
  Loop loop;
  std::vector<Process> children;
  int calls = 0;
  ExitStatus last;
  const auto replace_all = [&](ExitStatus) {
    ++calls;
    children.clear();
    children.push_back(*Process::spawn(loop, {"sh", {"sh", "-c", "kill -9 $$"}},
                                       [&](ExitStatus exit) { last = exit; }));
  };
  children.reserve(5);
  for (int i = 0; i < 5; ++i) {
    children.push_back(*Process::spawn(loop, {"true", {"true"}}, replace_all));
  }
  loop.run();
  EXPECT_EQ(calls, 1);
  EXPECT_EQ(last.signal, SIGKILL);
}

TEST(Process, IsReapedAfterItsOwnerIsGone) {
  Loop loop;
  bool called = false;
  const pid_t pid =
      Process::spawn(loop, {"true", {"true"}}, [&](ExitStatus) { called = true; })->pid();
  EXPECT_TRUE(loop.run_until([&] { return kill(pid, 0) != 0; }, kIoDeadline));
  EXPECT_FALSE(called);
}

}  // namespace
}  // namespace holdfast::io
