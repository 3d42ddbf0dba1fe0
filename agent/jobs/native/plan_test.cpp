#include "agent/jobs/native/plan.h"

#include <gtest/gtest.h>

#include "base/testing.h"

namespace holdfast::jobs {
namespace {

class Planning : public testing::Test {
 protected:
  Planning() {
    profile.grains = Value::map({{"os", "Debian"}});
    profile.collected_grains = true;
  }

  static Value job(const Value& function, Value::List arguments = {}) {
    return Value::map({{"jid", "1"},
                       {"tgt", "*"},
                       {"fun", function},
                       {"arg", std::move(arguments)},
                       {"ret", ""}});
  }
  [[nodiscard]] Plan plan(const Value& load) const {
    return plan_for(Job({}, {}, load), profile, salt);
  }
  [[nodiscard]] Route route(const char* function, Value::List arguments = {}) const {
    return plan(job(function, std::move(arguments))).route;
  }
  [[nodiscard]] Value result(const char* function, Value::List arguments = {}) const {
    return plan(job(function, std::move(arguments))).result.load;
  }

  minion::Profile profile;
  Value salt;
};

TEST_F(Planning, KeywordsGoToPython) {
  for (const char* keyword : {"a=b", "LANG=C ls", "a.b-c=", "é=1", "a=b\n"}) {
    EXPECT_EQ(route("cmd.run", {keyword}), Route::kPython) << keyword;
  }
  for (const char* command : {"echo a=b", "a==b", "=b", "1a=b", "a=b\nls", "./x=1"}) {
    EXPECT_EQ(route("cmd.run", {command}), Route::kCommand) << command;
  }
  EXPECT_EQ(route("test.echo", {Value::map({{"__kwarg__", true}, {"text", 1}})}), Route::kPython);
}

TEST_F(Planning, OddArgumentsGoToPython) {
  EXPECT_EQ(route("test.ping", {1}), Route::kPython);
  EXPECT_EQ(route("cmd.run"), Route::kPython);
  EXPECT_EQ(route("cmd.run", {" "}), Route::kPython);
  EXPECT_EQ(route("cmd.run", {"ls", "/tmp"}), Route::kPython);
  EXPECT_EQ(route("cmd.run", {Value::list({"ls"})}), Route::kPython);
  EXPECT_EQ(route("cmd.run", {std::string("ls\0x", 4)}), Route::kPython);
  EXPECT_EQ(route("cmd.run", {std::string(131'071, 'x')}), Route::kCommand);
  EXPECT_EQ(route("cmd.run", {std::string(131'072, 'x')}), Route::kPython);
  EXPECT_EQ(route("saltutil.signal_job", {"1", "TERM"}), Route::kPython);
  EXPECT_EQ(route("saltutil.signal_job", {"1", 15}), Route::kInDaemon);
}

TEST_F(Planning, ReturnersAndExecutorsGoToPython) {
  for (const char* key : {"ret", "module_executors"}) {
    Value load = job("test.ping");
    load.set(key, "other");
    EXPECT_EQ(plan(load).route, Route::kPython) << key;
  }
}

TEST_F(Planning, TheConfigOutranksAnOldVerdict) {
  profile.verdicts = Value::map({{"cmd.run", true}});
  ASSERT_EQ(route("cmd.run", {"ls"}), Route::kCommand);
  for (const auto& option : Value::Map{{"disable_modules", Value::list({"cmd"})},
                                       {"disable_modules", Value::list({"cmdmod"})},
                                       {"disable_modules", Value::list({"cmd.run"})},
                                       {"whitelist_modules", Value::list({"test"})},
                                       {"providers", Value::map({{"cmd", "mine"}})},
                                       {"module_executors", Value::list({"sudo"})},
                                       {"sudo_user", "nobody"},
                                       {"cache_jobs", true},
                                       {"pub_ret", false}}) {
    salt = Value::map({option});
    EXPECT_EQ(route("cmd.run", {"ls"}), Route::kPython) << salt.describe();
  }
}

TEST_F(Planning, AFunctionWithoutAGoodVerdictGoesToPython) {
  profile.verdicts = Value::map({{"test.ping", false}});
  EXPECT_EQ(route("test.ping"), Route::kPython);
  EXPECT_EQ(route("test.true"), Route::kPython);
}

TEST_F(Planning, EachBlackoutHasItsOwnWhitelist) {
  profile.pillar = Value::map(
      {{"minion_blackout", true}, {"minion_blackout_whitelist", Value::list({"test.ping"})}});
  EXPECT_EQ(result("test.ping")["return"], true);
  EXPECT_EQ(result("cmd.run", {"ls"})["retcode"], 1);
  profile.grains.set("minion_blackout", "yes");
  EXPECT_EQ(result("test.ping")["retcode"], 1);
}

TEST_F(Planning, ABlackoutRefusesPythonsJobsToo) {
  profile.pillar = Value::map(
      {{"minion_blackout", true}, {"minion_blackout_whitelist", Value::list({"pkg.version"})}});
  EXPECT_TRUE(plan(job("state.apply")).blacked_out);
  EXPECT_TRUE(plan(job(Value::list({"pkg.version", "cmd.shell"}))).blacked_out);
  EXPECT_EQ(route("pkg.version"), Route::kPython);
  EXPECT_EQ(route("saltutil.refresh_pillar"), Route::kPython);
}

TEST_F(Planning, TheFirstSourceOfACommandListDecides) {
  const Value bar_rm = Value::map({{"cmd_blacklist_glob", Value::list({"rm *"})}});
  profile.pillar = Value::map({{"master", bar_rm}});
  EXPECT_EQ(result("cmd.run", {"rm x"})["return"],
            "ERROR: The shell command \"rm x\" is not permitted");
  profile.grains.set("cmd_blacklist_glob", Value::list());
  EXPECT_EQ(route("cmd.run", {"rm x"}), Route::kCommand);
  salt.set("cmd_whitelist_glob", Value::list({"ls*"}));
  EXPECT_EQ(route("cmd.run", {"rm x"}), Route::kAnswered);
  EXPECT_EQ(route("cmd.run", {"ls"}), Route::kCommand);
  profile.grains.set("cmd_blacklist_glob", "sdb://vault/barred");
  EXPECT_EQ(route("cmd.run", {"ls"}), Route::kPython);
}

TEST_F(Planning, AGrainThatSaltDidNotCollectIsNotReportedAsAbsent) {
  EXPECT_EQ(result("grains.get", {"os"})["return"], "Debian");
  profile.collected_grains = false;
  EXPECT_EQ(result("grains.get", {"os"})["return"], "Debian");
  EXPECT_EQ(route("grains.get", {"virtual"}), Route::kPython);
  EXPECT_EQ(route("grains.items"), Route::kPython);
}

TEST_F(Planning, AJidMustBeSafeInAPath) {
  Value load = job("test.ping");
  load.set("jid", std::string(200, '1'));
  EXPECT_TRUE(is_job(load));
  for (const Value& jid : Value::List{"../x", "a/b", "..", "", "a\nb", std::string(300, '1'), 7}) {
    load.set("jid", jid);
    EXPECT_FALSE(is_job(load)) << jid.describe();
  }
}

}  // namespace
}  // namespace holdfast::jobs
