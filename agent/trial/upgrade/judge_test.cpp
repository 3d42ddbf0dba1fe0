// The judge with the real core, on a clock of its own.
#include "agent/trial/upgrade/judge.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>

#include "agent/trial/trials.h"

namespace holdfast::upgrade {
namespace {

using testing::HasSubstr;
using trial::State;

constexpr Duration kTimeout = 120s;
constexpr Duration kStep = 250ms;

Value master(const char* name, const char* group, bool works) {
  return Value::map({{"name", name}, {"group", group}, {"connected", works}, {"usable", works}});
}

// It serves as a status and as a doctor's report.
Value with(Value::List masters) {
  const bool connected =
      std::ranges::any_of(masters, [](const Value& one) { return one["connected"].truthy(); });
  return Value::map({{"connected", connected},
                     {"masters", Value::list(std::move(masters))},
                     {"spool", Value::map({{"durable", true}})}});
}

Value one_master(bool works) { return with({master("a", "1", works)}); }
Sight running(Value status) { return {.ready = true, .run = "1", .status = std::move(status)}; }

struct Story {
  std::function<Sight(Duration age)> service;
  std::function<Value(Duration age)> doctor = [](Duration) { return one_master(true); };
  Value before = one_master(true);
  Duration doctor_takes = 2s;
};

struct End {
  State state;
  Duration age;
  std::string comment;
  int doctors_runs = 0;
};

// Until it is kept, its undo begins, or an hour has passed.
End play(const Story& story) {
  const MonoTime began{1h};
  trial::Trials trials({}, "boot", began);
  Judge judge(story.before, kTimeout);
  EXPECT_TRUE(trials.begin({.id = "up", .timeout = kTimeout}));
  MonoTime doctor_ends = kNever;
  int doctors_runs = 0;
  for (MonoTime now = began;; now += kStep) {
    const Duration age = now - began;
    while (const auto action = trials.poll(now)) {
      using enum trial::Action::Kind;
      if (action->kind == kStore) trials.handle_stored({}, now);
      if (action->kind == kPrepare) trials.handle_prepared("up", true, now);
      trials.handle_changed("up", "", now);
      if (action->kind != kProve) continue;
      trials.handle_proof(action->number, judge.judge(story.service(age), now), now);
      if (judge.take_wish_for_doctor(now)) doctor_ends = now + story.doctor_takes;
    }
    if (now >= doctor_ends) {
      doctor_ends = kNever;
      ++doctors_runs;
      judge.handle_doctor(story.doctor(age), now);
    }
    const trial::Trial& trial = trials.published().at(0);
    if (!trial.on_trial() || age >= 1h) return {trial.state, age, describe(trial), doctors_runs};
  }
}

TEST(Upgrade, ASoundOneIsKeptAfterHalfTheTimeoutAtNoCostToTheMaster) {
  const End end = play({[](Duration age) { return running(one_master(age > 3s)); }});
  EXPECT_EQ(end.state, State::kKept);
  EXPECT_GE(end.age, kTimeout / 2);
  EXPECT_LE(end.age, kTimeout / 2 + 6s);
  EXPECT_EQ(end.doctors_runs, 0);
}

TEST(Upgrade, OneThatCrashesIsUndoneAtItsSecondEndEvenWithNoMaster) {
  const End end = play({[](Duration age) { return Sight{.restarts = age / 5s, .gave_up = false}; },
                        [](Duration) { return one_master(false); }});
  EXPECT_EQ(end.comment, "Being undone: the new version keeps crashing");
  EXPECT_LE(end.age, 15s);
}

TEST(Upgrade, OneThatConnectsAndThenCrashesIsUndone) {
  const End end = play({[](Duration age) {
    return Sight{
        .ready = true, .run = cat(age / 50s), .restarts = age / 50s, .status = one_master(true)};
  }});
  EXPECT_EQ(end.state, State::kUndoing);
}

TEST(Upgrade, OneEndAndRestartsByHandUndoNothing) {
  const End end = play({[](Duration age) {
    // The count is the previous version's at first, and a restart by hand clears it.
    const int64_t restarts = age < 1s ? 7 : (age > 10s && age < 20s ? 1 : 0);
    return Sight{.ready = true,
                 .run = cat(std::min(age, Duration(50s)) / 10s),
                 .restarts = restarts,
                 .status = one_master(true)};
  }});
  EXPECT_EQ(end.state, State::kKept);
  EXPECT_GE(end.age, 50s + kTimeout / 2);
}

TEST(Upgrade, OneThatWaitsItsTurnForPillarIsJudgedOnlyAfterIt) {
  for (const bool python_works : {true, false}) {
    const End end = play({[python_works](Duration age) {
      Value status = one_master(true);
      const Value group = Value::map({{"ready", age >= 10min}});
      status.set("jobs", Value::map({{"groups", Value::list({group})}}));
      if (age >= 10min && !python_works) {
        status.set("workers", Value::list({Value::map({{"problem", "it crashed"}})}));
      }
      return running(status);
    }});
    EXPECT_EQ(end.state, python_works ? State::kKept : State::kUndoing);
    EXPECT_GE(end.age, 10min);
  }
}

TEST(Upgrade, OneThatHangsIsUndoneAtTheTimeout) {
  for (const bool ready : {false, true}) {
    const End end = play({[ready](Duration) { return Sight{.ready = ready}; }});
    EXPECT_EQ(end.state, State::kUndoing);
    EXPECT_EQ(end.age, kTimeout);
    EXPECT_THAT(end.comment, HasSubstr(ready ? "does not answer" : "has not started"));
  }
}

TEST(Upgrade, OneThatCannotConnectWhereThePreviousCanIsUndone) {
  for (const Value& status : {one_master(false), with({})}) {
    const End end = play({[&status](Duration) { return running(status); }});
    EXPECT_EQ(end.age, kTimeout);
    EXPECT_THAT(end.comment, HasSubstr("the previous version can use a"));
  }
}

TEST(Upgrade, AMasterThatIsDownUndoesNothing) {
  for (const Duration doctor_takes : {Duration(2s), Duration(3min)}) {
    const auto is_up = [](Duration age) { return one_master(age > 30min); };
    const End end = play({.service = [&](Duration age) { return running(is_up(age - 40s)); },
                          .doctor = is_up,
                          .doctor_takes = doctor_takes});
    EXPECT_EQ(end.state, State::kKept);
    EXPECT_GT(end.age, 30min);
  }
}

TEST(Upgrade, NorDoesItWhenMasterTriesEndsTheDaemon) {
  const auto gives_up = [](Duration age) { return Sight{.restarts = age / 5s, .gave_up = true}; };
  EXPECT_EQ(play({gives_up, [](Duration) { return one_master(false); }}).state, State::kProving);
  EXPECT_EQ(play({gives_up}).state, State::kUndoing);
}

TEST(Upgrade, OneThatCannotConnectIsUndoneOnceTheMasterIsBack) {
  const End end = play({[](Duration) { return running(one_master(false)); },
                        [](Duration age) { return one_master(age > 30min); }});
  EXPECT_EQ(end.state, State::kUndoing);
  EXPECT_GT(end.age, 30min + kTimeout / 2);
}

TEST(Upgrade, EachGroupCountsAndOneMasterServesAGroup) {
  const auto two = [](const char* group, bool second_works) {
    return with({master("a", "1", true), master("b", group, second_works)});
  };
  const auto end_with = [&two](const char* group, bool previous_can) {
    return play({[&](Duration) { return running(two(group, false)); },
                 [&](Duration) { return two(group, previous_can); }})
        .state;
  };
  EXPECT_EQ(end_with("2", true), State::kUndoing);
  EXPECT_EQ(end_with("2", false), State::kKept);
  EXPECT_EQ(end_with("1", true), State::kKept);
}

TEST(Upgrade, AFaultCountsOnlyIfThePreviousVersionHadNone) {
  const Value::Map faults{
      {"dropping_publishes", true},
      {"workers", Value::list({Value::map({{"state", "broken"}, {"problem", "no module"}})})},
      {"spool", Value::map({{"durable", false}, {"problem", "cannot open"}})}};
  for (const auto& [field, fault] : faults) {
    Value status = one_master(true);
    status.set(field.text(), fault);
    const auto faulty = [&status](Duration) { return running(status); };
    EXPECT_THAT(play({faulty}).comment, HasSubstr("Being undone: the new version "));
    EXPECT_EQ(play({.service = faulty, .before = status}).state, State::kKept);
  }
}

Value with_pillar_problem(Value status) {
  status.set("workers", Value::list({Value::map({{"state", "idle"}, {"problem", "no pillar"}})}));
  const Value group = Value::map({{"pillar_problem", "no pillar"}});
  status.set("jobs", Value::map({{"groups", Value::list({group})}}));
  return status;
}

TEST(Upgrade, ALackOfPillarCountsOnlyWhileTheMasterIsUp) {
  const auto down = [](Duration) { return running(with_pillar_problem(one_master(false))); };
  EXPECT_EQ(play({down, [](Duration) { return one_master(false); }}).state, State::kProving);

  const Value status = with_pillar_problem(one_master(true));
  const auto up = [&status](Duration) { return running(status); };
  EXPECT_THAT(play({up}).comment, HasSubstr("lacks its pillar"));
  EXPECT_EQ(play({.service = up, .before = status}).state, State::kKept);
}

TEST(Upgrade, AnEarlierLackOfPillarDoesNotExcuseABrokenPython) {
  Value status = one_master(true);
  status.set("workers", Value::list({Value::map({{"state", "failed"}, {"problem", "no module"}})}));
  const Story story{.service = [&status](Duration) { return running(status); },
                    .before = with_pillar_problem(one_master(true))};
  EXPECT_THAT(play(story).comment, HasSubstr("cannot run Salt's Python"));
}

TEST(Upgrade, WhereNeitherVersionCanBeAskedItMustOnlyStayUp) {
  EXPECT_EQ(play({.service = [](Duration) { return running({}); }, .before = {}}).state,
            State::kKept);
  EXPECT_EQ(play({.service = [](Duration) { return Sight{}; }, .before = {}}).state,
            State::kUndoing);
}

TEST(Upgrade, AMachineWithNoMastersNeedsNone) {
  const Story story{.service = [](Duration) { return running(with({})); }, .before = with({})};
  EXPECT_EQ(play(story).state, State::kKept);
}

TEST(Upgrade, ABrokenUnitIsUndoneAtOnce) {
  EXPECT_EQ(play({[](Duration) { return Sight{.unit_is_broken = true}; }}).age, 0s);
}

TEST(Upgrade, AfterTheUndoAConnectionIsEnough) {
  const Judge judge(one_master(true), kTimeout);
  EXPECT_TRUE(judge.judge_after_undo(running(one_master(true))).answered);
  EXPECT_FALSE(judge.judge_after_undo(running(one_master(false))).answered);
  EXPECT_FALSE(judge.judge_after_undo({}).answered);
}

}  // namespace
}  // namespace holdfast::upgrade
