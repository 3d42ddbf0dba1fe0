#include "agent/minion/state.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/testing.h"

namespace holdfast::minion {
namespace {

using testing::Contains;
using testing::HasSubstr;
using Outcome = Refresh::Outcome;

Value blackout() { return Value::map({{"minion_blackout", true}, {"role", "db"}}); }
Value typo() { return Value::map({{"_errors", Value::list({"Rendering SLS 'db' failed"})}}); }

class MinionState : public testing::Test {
 protected:
  Verdict python_brings(Value pillar) {
    const Verdict verdict = state.handle_python_pillar(std::move(pillar), now);
    if (verdict == Verdict::kFetchAgain) return verdict;
    state.handle_report({.grains = Value::map({{"os", "Debian"}})}, now);
    state.handle_refresh_ended({}, now);
    return verdict;
  }
  void start_with(Value pillar) {
    state.handle_connected("a", now);
    python_brings(std::move(pillar));
  }
  void restart() { state = State(from_record(to_record(state.profile())), 60s, 1); }
  std::vector<Action> actions() {
    std::vector<Action> all;
    while (const auto action = state.poll_action()) all.push_back(*action);
    return all;
  }
  void reach_deadline() {
    actions();
    state.handle_timeout(now = state.next_deadline());
  }
  [[nodiscard]] bool forbids(std::string_view function) const {
    return is_blacked_out(function, state.profile());
  }

  MonoTime now{};
  State state{std::nullopt, 60s, 1};
};

TEST_F(MinionState, ACrowdedMasterIsAskedOnlyWhenItHasRoom) {
  start_with(Value::map());
  actions();
  state.handle_connected("b", now, true);
  EXPECT_TRUE(actions().empty());
  EXPECT_EQ(state.next_deadline(), kNever);
  EXPECT_TRUE(state.answers_probes());
  state.handle_room(now += 10min);
  EXPECT_THAT(actions(), Contains(Action::kRefresh));
  EXPECT_EQ(state.next_deadline(), now + 60s);
  EXPECT_FALSE(state.is_fresh());
  python_brings(Value::map());
  EXPECT_TRUE(state.is_fresh());
}

TEST_F(MinionState, TheOldMastersPillarDoesNotServeForACrowdedNewOne) {
  state.handle_connected("a", now);
  state.handle_connected("b", now, true);
  python_brings(Value::map());
  EXPECT_FALSE(state.is_fresh());
  state.handle_room(now);
  EXPECT_FALSE(state.is_fresh());
}

TEST_F(MinionState, JobsDoNotWaitForRoomAtTheSameMaster) {
  start_with(Value::map());
  state.handle_disconnected("a", now);
  state.handle_connected("a", now, true);
  EXPECT_TRUE(state.is_fresh());
}

TEST_F(MinionState, AnIdleOneSetsNoTimer) {
  start_with(Value::map());
  EXPECT_TRUE(state.is_fresh());
  EXPECT_EQ(state.next_deadline(), kNever);
}

TEST_F(MinionState, APillarWithATypoLeavesTheOneBeforeItAndIsAskedForAgain) {
  start_with(blackout());
  state.handle_refresh_begun(now);
  EXPECT_EQ(python_brings(typo()), Verdict::kUseOther);
  EXPECT_EQ(state.profile().pillar, blackout());
  EXPECT_TRUE(state.is_fresh());
  EXPECT_THAT(state.pillar_problem(), HasSubstr("Rendering SLS 'db' failed"));

  reach_deadline();
  EXPECT_THAT(actions(), Contains(Action::kRefresh));
  EXPECT_EQ(python_brings(Value::map()), Verdict::kUseIt);
  EXPECT_FALSE(forbids("cmd.run"));
  EXPECT_EQ(state.pillar_problem(), "");
}

TEST_F(MinionState, APillarWithATypoCanStillBeginABlackout) {
  start_with(Value::map());
  Value broken = typo();
  broken.set("minion_blackout", true);
  state.handle_refresh_begun(now);
  python_brings(broken);
  EXPECT_TRUE(forbids("state.apply"));
}

TEST_F(MinionState, GuardsOutlastARestartIntoAPillarWithATypo) {
  Value guarded = blackout();
  guarded.set("master", Value::map({{"cmd_blacklist_glob", Value::list({"rm *"})}}));
  start_with(guarded);
  EXPECT_EQ(to_record(state.profile())["blackout"].find("role"), nullptr);
  restart();
  Value broken = typo();
  broken.set("minion_blackout_whitelist", Value::list({"cmd.run"}));
  start_with(broken);
  EXPECT_TRUE(state.is_fresh());
  EXPECT_EQ(state.profile().pillar_state, PillarState::kPartial);
  EXPECT_TRUE(forbids("cmd.run"));
  EXPECT_FALSE(forbids("saltutil.refresh_pillar"));
  EXPECT_EQ(state.profile().pillar["cmd_blacklist_glob"], Value::list({"rm *"}));
}

TEST_F(MinionState, APillarOfTheDaemonsOwnIsPythonsToo) {
  start_with(Value::map());
  state.handle_refresh_begun(now);
  state.handle_refresh_ended({Outcome::kFailed, "a grain crashed it"}, now);
  EXPECT_FALSE(state.is_fresh());
  EXPECT_THAT(actions(), Contains(Action::kFetchPillar));
  state.handle_own_pillar(blackout(), now);
  EXPECT_THAT(actions(), Contains(Action::kTellPython));
  // As from a worker that wakes with what it remembered.
  state.handle_report({.grains = Value::map()}, now);
  EXPECT_TRUE(forbids("cmd.shell"));
}

TEST_F(MinionState, ALatePillarFromAHungPythonLiftsNothing) {
  state.handle_connected("a", now);
  reach_deadline();
  EXPECT_THAT(state.python_problem(), HasSubstr("within 60 s"));
  state.handle_own_pillar(blackout(), now);
  EXPECT_EQ(python_brings(Value::map()), Verdict::kFetchAgain);
  EXPECT_TRUE(forbids("cmd.run"));
  EXPECT_EQ(python_brings(Value::map()), Verdict::kUseIt);
  EXPECT_FALSE(forbids("cmd.run") || state.profile().without_python);
}

TEST_F(MinionState, BasicGrainsStandInOnlyUntilSaltHasCollectedAny) {
  const Value basic = Value::map({{"kernel", "Linux"}, {"os", "a guess"}});
  state.set_own_grains(basic, Value::map({{"id", "web01"}}));
  EXPECT_EQ(state.profile().grains["kernel"], "Linux");
  start_with(Value::map());
  state.set_own_grains(basic, Value::map({{"id", "web01"}}));
  EXPECT_EQ(state.profile().grains, Value::map({{"os", "Debian"}, {"id", "web01"}}));
}

TEST_F(MinionState, ProbesWaitForARefreshOnlyBriefly) {
  start_with(Value::map());
  state.handle_refresh_begun(now);
  EXPECT_FALSE(state.answers_probes());
  EXPECT_EQ(state.next_deadline(), now + State::kProbePatience);
  reach_deadline();
  EXPECT_TRUE(state.answers_probes());
  EXPECT_FALSE(state.is_fresh());
}

}  // namespace
}  // namespace holdfast::minion
