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
    server.request(Value::map({{"type", "run"}}), [&outcome](const Result<Value>& answer) {
      outcome = answer ? (*answer)["pid"].describe() : answer.error().message;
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
  Server server{loop, options, {.prepare = [](Value&) { return Result<>(); }}};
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

TEST_F(ServerTest, OneThatNeverStartsOrFallsSilentIsKilled) {
  options.start_timeout = 50ms;
  write_script(kUntilClosed);
  EXPECT_EQ(outcome_of_a_job(), "the Python worker did not start within 0.05 s");

  options.start_timeout = 30s;
  options.hang_timeout = 50ms;
  write_script(saying({Value::map({{"type", "alive"}})}) + kUntilClosed);
  EXPECT_EQ(outcome_of_a_job(), "the Python worker hung for 0.05 s and was killed");
}

TEST_F(ServerTest, AJobThatMeetsALeavingServerGoesToTheNext) {
  const std::string leave = saying({Value::map({{"type", "leaving"}})});
  const std::string serve = saying({Value::map({{"type", "done"}, {"id", 1}, {"pid", 42}})});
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
    server.request(Value::map({{"type", "run"}}),
                   [&code](const Result<Value>& answer) { code = answer.error().code; });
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
    server.request(Value::map({{"type", "run"}}), [&refusals](const Result<Value>& answer) {
      refusals.push_back(answer.error().message);
    });
  }
  ASSERT_TRUE(loop.run_until([&] { return !refusals.empty(); }, 60s));
  EXPECT_EQ(refusals.size(), Server::kMaxOpenRequests);
  EXPECT_EQ(refusals.back(), "10000 requests already wait for the Python worker");
}

}  // namespace
}  // namespace holdfast::python
