#include "agent/python/server.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>

#include "agent/wire/msgpack.h"
#include "base/testing.h"

namespace holdfast::python {
namespace {

// The shell stands in for Python, to misbehave on cue. The scenarios run the real one.
class ServerTest : public testing::Test {
 public:
  ServerTest() { EXPECT_NE(signal(SIGPIPE, SIG_IGN), SIG_ERR); }

  void write_script(const std::string& text) const {
    ASSERT_TRUE(replace_file(options.script, text, 0644));
  }
  // A command that sends these messages to the daemon.
  std::string saying(const std::vector<Value>& messages) {
    std::string frames;
    for (const Value& message : messages) frames += frame(wire::pack(message));
    const std::string path = directory / cat("frames", ++files);
    EXPECT_TRUE(replace_file(path, frames, 0644));
    return cat("cat ", path, " >&3\n");
  }
  std::string outcome_of_a_job() {
    std::string outcome;
    server.request(protocol::Run(), [&outcome](const Result<protocol::Done>& answer) {
      outcome = answer ? cat(answer->pid) : answer.error().message;
    });
    EXPECT_EQ(outcome, "");
    loop.run_until([&] { return !outcome.empty(); }, 30s);
    return outcome;
  }

  static constexpr const char* kUntilClosed = "exec cat <&3 >/dev/null\n";
  int files = 0;
  TemporaryDirectory directory;
  Options options{.python = "/bin/sh", .script = directory / "script"};
  io::Loop loop;
  Server server{loop, options, {.prepare = [](protocol::Start&) { return Result<>(); }}};
};

TEST_F(ServerTest, ACrashFailsTheJobAndShowsInTheStatus) {
  write_script("kill -9 $$\n");
  EXPECT_EQ(outcome_of_a_job(), "the Python worker was killed by signal 9");
  EXPECT_EQ(server.status().state, WorkerState::kFailed);
  EXPECT_EQ(server.status().failures, 1);
}

TEST_F(ServerTest, ItsOwnWordsExplainAFailure) {
  write_script(saying({"cannot import Salt"}) + "exit 1\n");
  EXPECT_EQ(outcome_of_a_job(), "the Python worker failed: cannot import Salt");
}

TEST_F(ServerTest, OneThatSendsNonsenseIsKilled) {
  write_script(cat("echo 'not a frame' >&3\n", kUntilClosed));
  EXPECT_THAT(outcome_of_a_job(), testing::HasSubstr("sent something unreadable"));
}

TEST_F(ServerTest, ASlipInAMessageIsNamed) {
  const auto outcome_with = [this](Value message, std::string_view field, Value value) {
    value.is_nil() ? void(message.take(field)) : message.set(field, std::move(value));
    write_script(saying({message}) + kUntilClosed);
    return outcome_of_a_job();
  };
  const Value done = encode(protocol::Done{.id = 1});
  EXPECT_THAT(outcome_with(done, "pid", {}), testing::HasSubstr(": Done.pid is missing"));
  EXPECT_THAT(outcome_with(done, "pid", "42"), testing::HasSubstr(": Done.pid is"));
  EXPECT_THAT(outcome_with(done, "pillar", "feched"), testing::HasSubstr(": Done.pillar is"));
  EXPECT_THAT(outcome_with(done, "type", "done"), testing::HasSubstr(": done is"));
  EXPECT_THAT(outcome_with(encode(protocol::Salt()), "bus", Value::map()),
              testing::HasSubstr(": Salt.bus.length_prefix is"));
}

TEST_F(ServerTest, OneThatNeverStartsOrFallsSilentIsKilled) {
  options.start_timeout = 50ms;
  write_script(kUntilClosed);
  EXPECT_EQ(outcome_of_a_job(), "the Python worker did not start within 0.05 s");

  options.start_timeout = 30s;
  options.hang_timeout = 50ms;
  write_script(saying({encode(protocol::Alive())}) + kUntilClosed);
  EXPECT_EQ(outcome_of_a_job(), "the Python worker hung for 0.05 s and was killed");
}

TEST_F(ServerTest, OneThatIsAtASlowStepIsWaitedForAndSaysForWhat) {
  write_script(cat(saying({encode(protocol::Busy{"the grain slow.slow"})}), "until [ -e ",
                   directory / "go", " ]; do sleep 0.01; done\n",
                   saying({encode(protocol::Alive())}), kUntilClosed));
  server.wake();
  ASSERT_TRUE(loop.run_until([this] { return server.status().wait.has_value(); }, 30s));
  EXPECT_EQ(to_value({server.status()}).items()[0]["waiting_for"].text(), "the grain slow.slow");
  EXPECT_EQ(server.status().state, WorkerState::kStarting);
  ASSERT_TRUE(replace_file(directory / "go", "", 0644));
  ASSERT_TRUE(
      loop.run_until([this] { return server.status().state == WorkerState::kRunning; }, 30s));
  EXPECT_FALSE(server.status().wait);
}

TEST_F(ServerTest, EachThatIsStuckLeavesTheNextMoreTimeUntilAReload) {
  options.start_timeout = 10ms;
  write_script(kUntilClosed);
  for (const char* limit : {"0.01", "0.02", "0.04", "0.08", "0.16", "0.16"}) {
    EXPECT_EQ(outcome_of_a_job(), cat("the Python worker did not start within ", limit, " s"));
  }
  server.reload();
  EXPECT_EQ(outcome_of_a_job(), "the Python worker did not start within 0.01 s");
}

TEST_F(ServerTest, AJobThatMeetsALeavingServerGoesToTheNext) {
  const std::string leave = saying({encode(protocol::Leaving())});
  const std::string serve = saying({encode(protocol::Done{.id = 1, .pid = 42})});
  write_script(cat("if mkdir ", directory / "first", " 2>/dev/null\nthen ", leave, "else ", serve,
                   "fi\n", kUntilClosed));
  EXPECT_EQ(outcome_of_a_job(), "42");
  EXPECT_EQ(server.status().starts, 2);
  EXPECT_EQ(server.status().failures, 0);
}

TEST_F(ServerTest, WithoutPythonNothingIsStarted) {
  options.python = "/nonexistent/python";
  EXPECT_THAT(outcome_of_a_job(), testing::HasSubstr("Salt's Python is missing"));
  EXPECT_EQ(server.status().state, WorkerState::kMissing);
  options.enabled = false;
  EXPECT_THAT(outcome_of_a_job(), testing::HasSubstr("turned off"));
  EXPECT_EQ(server.status().state, WorkerState::kDisabled);
  EXPECT_EQ(server.status().starts, 0);
}

TEST_F(ServerTest, OnlyAKillIsWorthAnotherTry) {
  const auto code_of_a_job = [this] {
    std::optional<int> code;
    server.request(protocol::Run(),
                   [&code](const Result<protocol::Done>& answer) { code = answer.error().code; });
    loop.run_until([&code] { return code.has_value(); }, 30s);
    return code;
  };
  write_script("kill -9 $$\n");
  EXPECT_EQ(code_of_a_job(), EAGAIN);
  write_script(saying({"cannot import Salt"}) + "exit 1\n");
  EXPECT_EQ(code_of_a_job(), 0);
}

TEST_F(ServerTest, RefusesOnlyTheRequestsPastItsLimit) {
  write_script(kUntilClosed);
  std::vector<std::string> refusals;
  for (size_t i = 0; i < 2 * Server::kMaxOpenRequests; ++i) {
    server.request(protocol::Run(), [&refusals](const Result<protocol::Done>& answer) {
      refusals.push_back(answer.error().message);
    });
  }
  ASSERT_TRUE(loop.run_until([&] { return !refusals.empty(); }, 60s));
  EXPECT_EQ(refusals.size(), Server::kMaxOpenRequests);
  EXPECT_EQ(refusals.back(), "10000 requests already wait for the Python worker");
}

}  // namespace
}  // namespace holdfast::python
