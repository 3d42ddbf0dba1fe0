// Deadlines and progress of native commands, with the real runner.
#include <gmock/gmock.h>

#include "agent/jobs/test_dispatch.h"

namespace holdfast::jobs {
namespace {

using testing::HasSubstr;

class Deadlines : public Dispatch {
 protected:
  static Value::Map within(Value seconds) {
    const Value terms = Value::map({{"timeout", std::move(seconds)}});
    return {{"metadata", Value::map({{"holdfast", terms}})}};
  }
  // The process whose pid a command has written to this file.
  ProcessId noted(const std::string& name) {
    std::optional<int64_t> pid;
    wait_for([&] {
      pid = parse_integer(trim(read_file(directory / name, 32).value_or("")));
      return pid.has_value();
    });
    return identify(static_cast<pid_t>(pid.value_or(0)));
  }
  Value row() { return dispatcher->executor().list()["jobs"].items().at(0); }
};

TEST_F(Deadlines, EndTheWholeTreeWhileTheDaemonIsAwayAndNameTheCommand) {
  start_fresh();
  const std::string command =
      cat("cd ", directory.path(), "; echo so far; (setsid sh -c 'trap \"\" TERM; echo $$ > deaf;",
          " exec sleep 600' >/dev/null 2>&1 &); trap 'echo got TERM; exit' TERM; sleep 600 & wait");
  publish("1", "cmd.run", {command}, within(3));
  const ProcessId deaf = noted("deaf");
  ASSERT_TRUE(is_alive(deaf));
  dispatcher.reset();
  for (const MonoTime end = mono_now() + 60s; is_alive(deaf) && mono_now() < end;) usleep(20'000);
  EXPECT_FALSE(is_alive(deaf));

  start_fresh();
  const Value result = awaited("jid", "1");
  EXPECT_EQ(result["return"],
            Value(cat("ERROR: The job passed its deadline of 3 s and was ended.",
                      "\nCommand: ", command, "\nOutput so far:\nso far\ngot TERM")));
  EXPECT_EQ(result["success"], Value(false));
  EXPECT_EQ(dispatcher->executor().list()["ended"].items().at(0)["reason"], Value("timed_out"));
  EXPECT_EQ(dispatcher->status()["timed_out"], Value(1));
}

TEST_F(Deadlines, HoldForAJobThatIsStopped) {
  start_fresh();
  publish("1", "cmd.run", {"kill -STOP $PPID $$; sleep 600"}, within(1));
  EXPECT_THAT(std::string(answer_to("1").text()), HasSubstr("deadline of 1 s"));
}

TEST_F(Deadlines, AJobKeepsItsAgeThroughARestart) {
  start_fresh();
  publish("1", "cmd.run", {cat("sleep 1; echo $$ > ", directory / "old", "; sleep 600")});
  ASSERT_TRUE(is_alive(noted("old")));
  dispatcher.reset();
  start_fresh();
  wait_for([this] { return dispatcher->status()["running"] == Value(1); });
  EXPECT_GE(row()["age_seconds"].as_double(), 0.9);
  publish("2", "saltutil.kill_job", {"1"});
  wait_for([this] { return dispatcher->status()["running"] == Value(0); });
}

TEST_F(Deadlines, ComeFromTheConfigUnlessTheJobHasItsOwn) {
  options.timeouts = Value::map({{"cmd.*", 0.05}});
  start_fresh();
  publish("1", "cmd.run", {"exec >&- 2>&-; sleep 600"});
  publish("2", "cmd.run", {"sleep 0.3; echo lifted"}, within(0));
  publish("3", "cmd.run", {"sleep 0.3; echo longer"}, within(600));
  EXPECT_THAT(std::string(answer_to("1").text()), HasSubstr("deadline of 0.05 s"));
  EXPECT_EQ(answer_to("2"), Value("lifted"));
  EXPECT_EQ(answer_to("3"), Value("longer"));
}

TEST_F(Deadlines, SpareTheDaemonThatAJobStartedAndWhatAJobInTimeLeavesBehind) {
  options.pid_file = directory / "daemon";
  start_fresh();
  const auto leave = [this](const char* name) {
    return cat("(sleep 600 >/dev/null 2>&1 & echo $! > ", directory / name, ')');
  };
  publish("1", "cmd.run", {leave("daemon") + "; sleep 600"}, within(3));
  publish("2", "cmd.run", {leave("service")}, within(600));
  EXPECT_THAT(std::string(answer_to("1").text()), HasSubstr("deadline"));
  EXPECT_EQ(answer_to("2"), Value(""));
  for (const char* name : {"daemon", "service"}) {
    const ProcessId process = noted(name);
    ASSERT_TRUE(is_alive(process)) << name;
    kill(process.pid, SIGKILL);
  }
}

TEST_F(Deadlines, ThatAreNotValidStopTheJobButNotItsProbes) {
  start_fresh();
  int jid = 0;
  for (const Value& bad : {Value("soon"), Value(-1), Value(true), Value(1e300), Value::list()}) {
    publish(cat(++jid).c_str(), "cmd.run", {"touch " + (directory / "ran")}, within(bad));
    EXPECT_THAT(std::string(answer_to(cat(jid).c_str()).text()),
                HasSubstr("holdfast:timeout must be a number of seconds"));
  }
  EXPECT_FALSE(path_exists(directory / "ran"));
  publish("9", "test.ping", {}, within("soon"));
  EXPECT_EQ(answer_to("9"), Value(true));
}

TEST_F(Deadlines, AJobShowsWhatItHasWrittenAndThatItRunsLongerThanItsLike) {
  options.long_after = 50ms;
  start_fresh();
  publish("1", "cmd.run", {"sleep 0.2"});
  ASSERT_EQ(answer_to("1"), Value(""));
  publish("2", "cmd.run", {"printf 12345; sleep 600"});
  wait_for([this] { return dispatcher->status()["running_long"] == Value(1); });
  const Value longest = dispatcher->status()["longest"].items().at(0);
  EXPECT_EQ(longest["jid"], Value("2"));
  EXPECT_GE(longest["usual_seconds"].as_double(), 0.2);
  EXPECT_GE(row()["age_seconds"].as_double(), 0.9);
  wait_for([this] { return row()["progress"] == Value::map({{"output_bytes", 5}}); });
  publish("3", "saltutil.kill_job", {"2"});
  wait_for([this] { return dispatcher->status()["running_long"] == Value(0); });
}

}  // namespace
}  // namespace holdfast::jobs
