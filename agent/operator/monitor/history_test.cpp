#include "agent/operator/monitor/history.h"

#include <gmock/gmock.h>

#include "agent/masters/fake_masters.h"
#include "agent/operator/monitor/recorder.h"
#include "agent/wire/msgpack.h"
#include "base/file.h"
#include "base/testing.h"

namespace holdfast::monitor {
namespace {

using testing::ElementsAre;

class Outages : public testing::Test {
 protected:
  Outages() { history_.begin_run(now_); }

  void pass(Duration time) { now_ = {now_.mono + time, now_.wall + time}; }
  void connect(const std::string& master) { history_.connected({"g", master}, now_); }
  void lose(const std::string& master, Reason reason, Duration silent_for = 0s) {
    history_.disconnected({.group = "g", .master = master, .reason = reason, .outage = silent_for},
                          now_);
  }
  void restart(Duration down) {
    history_ = History::restore(history_.store(now_)).value();
    pass(down);
    now_.mono = MonoTime(1s);
    history_.begin_run(now_);
  }

  std::vector<std::string> rows(std::string_view list, const std::vector<const char*>& fields) {
    std::vector<std::string> lines;
    const Value report = history_.report(now_);
    for (const Value& row : report[list].items()) {
      std::vector<std::string> words;
      for (const char* field : fields) {
        const Value& value = row[field];
        const auto number = value.as_double();
        words.push_back(number ? cat(*number) : value.is_nil() ? "-" : cat(value.text()));
      }
      lines.push_back(join(words, " "));
    }
    return lines;
  }
  auto outages() { return rows("outages", {"master", "reason", "seconds", "ended_by"}); }
  auto totals() {
    return rows("masters", {"name", "connected_seconds", "outage_seconds", "availability"});
  }

  Moment now_{MonoTime(1h), WallTime(20000 * 24h)};
  History history_;
};

TEST_F(Outages, RunFromTheLastSignOfLifeUntilAnyMasterOfTheGroupConnects) {
  connect("a");
  pass(97s);
  lose("a", Reason::kSilent, 7s);
  pass(2s);
  EXPECT_EQ(history_.report(now_)["outages"].items().at(0)["ongoing"], Value(true));
  pass(1s);
  connect("b");
  pass(50s);
  EXPECT_THAT(outages(), ElementsAre("a silent 10 b"));
  EXPECT_THAT(totals(), ElementsAre("a 90 10 0.9", "b 50 0 1"));
}

TEST_F(Outages, AFailbackAReloadAndASmoothStartAreNone) {
  history_.observe({{.group = "g", .name = "b"}}, now_);
  pass(1s);
  connect("b");
  connect("a");
  lose("b", Reason::kFailback);
  lose("a", Reason::kReconfigured);
  pass(1s);
  connect("c");
  EXPECT_THAT(outages(), ElementsAre());
}

TEST_F(Outages, AStartThatMeetsAFaultIsOne) {
  EXPECT_FALSE(history_.observe({{.group = "g", .name = "a"}}, now_));
  pass(1s);
  EXPECT_TRUE(history_.observe({{.group = "g", .name = "a", .reason = Reason::kRefused}}, now_));
  history_.observe({{.group = "g", .name = "a", .reason = Reason::kKeyPending}}, now_);
  pass(59s);
  connect("a");
  EXPECT_THAT(outages(), ElementsAre("a key_pending 60 a"));
}

TEST_F(Outages, EndWhenTheirGroupIsRemoved) {
  connect("a");
  lose("a", Reason::kClosed);
  pass(5s);
  history_.observe({}, now_);
  pass(1h);
  EXPECT_THAT(outages(), ElementsAre("a closed 5 -"));
}

TEST_F(Outages, OutlastAStopAndACrashWhichAreChargedToNoMaster) {
  connect("a");
  pass(30s);
  lose("a", Reason::kShutdown);
  history_.end_run(now_);
  restart(100s);
  connect("a");
  lose("a", Reason::kClosed);
  pass(10s);
  restart(100s);
  EXPECT_THAT(outages(), ElementsAre("- shutdown 100 -", "a closed 10 -", "- crash - -"));
  EXPECT_THAT(totals(), ElementsAre("a 30 10 0.75"));
}

TEST_F(Outages, ACrashLoopIsOneAndIsChargedToTheMaster) {
  connect("a");
  pass(50s);
  for (int i = 0; i < 11; ++i) restart(5s);
  EXPECT_THAT(outages(), ElementsAre("- crash - -", "- crash_loop 50 -"));
  EXPECT_THAT(rows("masters", {"name", "availability", "outages"}), ElementsAre("a 0.5 1"));
  pass(1h);
  restart(5s);
  restart(7s);
  EXPECT_THAT(outages(),
              ElementsAre("- crash - -", "- crash_loop 50 -", "- crash - -", "- crash_loop 7 -"));
}

TEST_F(Outages, StartsThatFailAreACrashLoopUntilNobodyTriesAnyMore) {
  connect("a");
  pass(30s);
  history_.end_run(now_);
  for (int i = 0; i < 3; ++i) {
    history_ = History::restore(history_.store(now_)).value();
    pass(5s);
    history_.fail_to_start("minion:1: wrong", now_);
  }
  restart(1h);
  EXPECT_THAT(outages(), ElementsAre("- shutdown 5 -", "- crash_loop 10 -", "- shutdown 3600 -"));
  EXPECT_EQ(rows("outages", {"detail"}).at(1), "holdfast could not start: minion:1: wrong");
  EXPECT_THAT(totals(), ElementsAre("a 30 10 0.75"));
}

TEST_F(Outages, KeepTheirLengthWhenTheClockIsStepped) {
  connect("a");
  lose("a", Reason::kClosed);
  pass(5s);
  now_.wall -= 48h;
  connect("a");
  EXPECT_THAT(outages(), ElementsAre("a closed 5 a"));
}

TEST_F(Outages, AreBoundedInNumberAndTotalsInDays) {
  for (int i = 0; i < 1000; ++i) {
    connect(cat("master", i / 24));
    pass(1h);
    lose(cat("master", i / 24), Reason::kClosed);
  }
  connect("last");
  restart(1s);
  EXPECT_EQ(outages().size(), kMaxOutages);
  EXPECT_LE(totals().size(), kDaysKept + 2);
  EXPECT_LT(history_.store(now_).size(), 100'000U);
}

TEST(Recorder, ReplacesADamagedFileButNotANewerOne) {
  const TemporaryDirectory directory;
  const std::string newer = wire::pack(Value::map({{"version", 2}}));
  ASSERT_TRUE(replace_file(directory / "newer", newer, 0600));
  ASSERT_TRUE(replace_file(directory / "damaged", "\xc1", 0600));
  EXPECT_THAT(load_history(directory / "damaged").error().message, testing::EndsWith("is damaged"));
  io::Loop loop;
  masters::FakeMasters masters({});
  for (const char* name : {"newer", "damaged"}) {
    Recorder recorder(loop, masters, directory / name);
    recorder.stop();
    ASSERT_TRUE(loop.run_until([&] { return recorder.idle(); }, 60s));
  }
  EXPECT_EQ(read_file(directory / "newer", 100).value(), newer);
  EXPECT_TRUE(load_history(directory / "damaged"));
}

}  // namespace
}  // namespace holdfast::monitor
