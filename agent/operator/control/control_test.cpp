#include "agent/operator/control/control.h"

#include <gmock/gmock.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "agent/wire/msgpack.h"
#include "base/testing.h"

namespace holdfast::control {
namespace {

using testing::HasSubstr;

class Control : public testing::Test {
 protected:
  void start(Duration patience = 30s) {
    std::signal(SIGPIPE, SIG_IGN);
    server_ = std::make_unique<ControlServer>(loop_, patience);
    server_->add_command("echo",
                         [](const Value& given, const ControlReply& reply) { reply(given); });
    server_->add_command("fail",
                         [](const Value&, const ControlReply& reply) { reply(fail("no")); });
    server_->add_command("later",
                         [this](const Value&, ControlReply reply) { later_ = std::move(reply); });
    ASSERT_TRUE(server_->listen(path_));
  }

  std::future<Result<Value>> begin(const std::string& command, const Value& arguments = {},
                                   Duration limit = 30s) {
    return std::async(std::launch::async,
                      [=, this] { return call_daemon(path_, command, arguments, limit); });
  }

  Result<Value> finish(std::future<Result<Value>> call) {
    loop_.run_until([&] { return call.wait_for(0s) == std::future_status::ready; }, 60s);
    return call.get();
  }

  std::string error_of(const std::string& command) {
    const auto outcome = finish(begin(command));
    return outcome ? "no error" : outcome.error().message;
  }

  // All that the server sends until it closes the connection.
  std::string send_raw(const std::string& bytes) {
    std::string received;
    bool closed = false;
    io::Stream stream(loop_, io::connect_unix(path_).value(),
                      {.on_data = [&](std::string_view more) { received += more; },
                       .on_end = [&](const std::optional<Error>&) { closed = true; }});
    stream.write(bytes);
    EXPECT_TRUE(loop_.run_until([&] { return closed; }, 60s));
    return received;
  }

  TemporaryDirectory directory_;
  std::string path_ = control_socket_path(directory_ / std::string(150, 'd'));
  io::Loop loop_;
  std::unique_ptr<ControlServer> server_;
  ControlReply later_;
};

TEST_F(Control, CarriesValuesAndErrorsOverAPathOfAnyLength) {
  start();
  const Value large = Value::map({{"data", Value::bytes(std::string(3'000'000, '\xff'))}});
  EXPECT_TRUE(finish(begin("echo", large)).value_or(Value()) == large);
  EXPECT_EQ(error_of("fail"), "no");
  EXPECT_THAT(error_of("dance"), HasSubstr("no command \"dance\""));
}

TEST_F(Control, ASlowCommandHoldsUpNoOther) {
  start();
  auto slow = begin("later");
  ASSERT_TRUE(loop_.run_until([this] { return later_ != nullptr; }, 30s));
  EXPECT_EQ(finish(begin("echo", 1)).value_or(Value()), Value(1));
  later_(Value(2));
  EXPECT_EQ(finish(std::move(slow)).value_or(Value()), Value(2));
}

TEST_F(Control, AReplyMayComeAfterItsClientAndTheServerAreGone) {
  start();
  EXPECT_THAT(finish(begin("later", {}, 50ms)).error().message, HasSubstr("did not answer"));
  auto waiting = begin("echo");
  EXPECT_TRUE(finish(std::move(waiting)));
  server_.reset();
  ASSERT_NE(later_, nullptr);
  later_(Value(1));
  EXPECT_FALSE(path_exists(path_));
}

TEST_F(Control, AMissingOrLeftOverSocketMeansNoDaemon) {
  EXPECT_TRUE(means_no_daemon(call_daemon(path_, "echo").error()));
  ASSERT_TRUE(make_directories(parent_directory(path_), 0700));
  ASSERT_TRUE(io::listen_unix(path_, 0600));
  EXPECT_TRUE(means_no_daemon(call_daemon(path_, "echo").error()));
  start();
  EXPECT_FALSE(means_no_daemon(finish(begin("fail")).error()));
}

TEST_F(Control, RefusesOtherVersionsGarbageAndOversizedRequests) {
  start();
  EXPECT_THAT(send_raw(wire::pack(Value::map({{"version", 2}, {"command", "echo"}}))),
              HasSubstr("speaks version 2"));
  EXPECT_THAT(send_raw("\xc1"), HasSubstr("bad request"));
  EXPECT_THAT(send_raw("\xdb\x7f\xff\xff\xff"), HasSubstr("bad request"));
  EXPECT_THAT(call_daemon(path_, "echo", std::string(kMaxControlRequestBytes, 'x')).error().message,
              HasSubstr("the limit is"));
}

TEST_F(Control, DropsAClientThatNeverFinishesItsRequest) {
  start(50ms);
  EXPECT_EQ(send_raw("\x82"), "");
}

TEST_F(Control, RefusesClientsPastTheLimitUntilOneLeaves) {
  start();
  std::vector<UniqueFd> idle;
  idle.reserve(kMaxControlClients);
  while (idle.size() < kMaxControlClients) idle.push_back(io::connect_unix(path_).value());
  EXPECT_THAT(error_of("echo"), HasSubstr("64 commands already"));
  idle.clear();
  EXPECT_TRUE(loop_.run_until([this] { return error_of("echo") == "no error"; }, 30s));
}

TEST_F(Control, RefusesAnotherUserEvenIfTheModesAreWidened) {
  start();
  struct stat status {};
  ASSERT_EQ(stat(path_.c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 0777U, 0600U);
  if (geteuid() != 0) {
    ASSERT_EQ(getenv("CI"), nullptr) << "this test needs root";
    GTEST_SKIP() << "only root can become another user";
  }
  for (const std::string& path : {directory_.path(), parent_directory(path_), path_}) {
    ASSERT_EQ(chmod(path.c_str(), 0777), 0);
  }
  const pid_t child = fork();
  if (child == 0) {
    constexpr uid_t kNobody = 65534;
    if (setuid(kNobody) != 0) _exit(2);
    const auto outcome = call_daemon(path_, "echo");
    _exit(!outcome && outcome.error().message == "only root may control holdfast" ? 0 : 1);
  }
  int exit = -1;
  loop_.run_until([&] { return waitpid(child, &exit, WNOHANG) == child; }, 60s);
  EXPECT_EQ(exit, 0);
}

}  // namespace
}  // namespace holdfast::control
