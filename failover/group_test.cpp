#include "failover/group.h"

#include <gtest/gtest.h>

namespace holdfast::failover {
namespace {

class GroupTest : public testing::Test {
 protected:
  void start(size_t masters, GroupOptions options = {}, std::optional<size_t> active = {}) {
    options.redial.jitter = options.acceptance.jitter = 0;
    group = std::make_unique<Group>(masters, options, 1, now, active);
  }

  std::string actions() {
    constexpr std::array kNames = {"dial",    "sign-in",   "abandon",
                                   "promote", "connected", "disconnected"};
    std::vector<std::string> all;
    while (const auto action = group->poll_action()) {
      all.push_back(cat(kNames.at(static_cast<size_t>(action->kind)), ' ', action->master));
    }
    return join(all, ", ");
  }

  // How long until the group next does something by itself.
  Duration wait() {
    const MonoTime began = std::exchange(now, group->next_deadline());
    group->handle_timeout(now);
    return now - began;
  }

  void connect(size_t master) {
    group->handle_answered(master, now);
    while (group->attempt(master) != Group::Attempt::kSigningIn) wait();
    group->handle_up(master, now);
  }

  MonoTime now{1h};
  std::unique_ptr<Group> group;
};

TEST_F(GroupTest, AnOutdatedConnectionIsRenewedOnceWithNoDisconnect) {
  start(2, {}, 1);
  group->handle_outdated(now);
  group->handle_outdated(now);
  connect(1);
  EXPECT_EQ(actions(), "dial 1, sign-in 1, promote 1");
  EXPECT_EQ(group->next_deadline(), kNever);
}

TEST_F(GroupTest, AMasterWhoseJobsAreDroppedIsLeftOnlyForOneThatIsUp) {
  start(2, {}, 0);
  group->handle_dropping(true, now);
  group->handle_failed(1, Reason::kRefused, now);
  EXPECT_EQ(actions(), "dial 1");
  wait();
  connect(1);
  EXPECT_EQ(actions(), "dial 1, sign-in 1, promote 1, connected 1, disconnected 0");
  EXPECT_EQ(group->next_deadline(), kNever);
}

TEST_F(GroupTest, AJobThatIsTakenEndsTheSearchForAnotherMaster) {
  start(2, {}, 0);
  group->handle_dropping(true, now);
  group->handle_dropping(false, now);
  EXPECT_EQ(actions(), "dial 1, abandon 1");
  EXPECT_EQ(group->next_deadline(), kNever);
}

TEST_F(GroupTest, MastersWhoseJobsAreAllDroppedAreTriedEverMoreRarely) {
  start(2, {}, 0);
  group->handle_dropping(true, now);
  connect(1);
  for (const Duration stay : {Group::kStablePeriod, Group::kStablePeriod, Group::kLongestHoldOff}) {
    const size_t other = group->active() == 0U ? 1 : 0;
    group->handle_dropping(true, now);
    EXPECT_EQ(wait(), stay);
    connect(other);
  }
}

TEST_F(GroupTest, AFailbackToAMasterWhoseJobsWereDroppedIsHeldOff) {
  start(2, {.failback = true}, 0);
  const auto leave_and_return = [this] {
    group->handle_dropping(true, now);
    connect(1);
    const Duration away = wait();
    connect(0);
    return away;
  };
  EXPECT_EQ(leave_and_return(), Group::kStablePeriod);
  EXPECT_EQ(leave_and_return(), Group::kLongestHoldOff);
  group->handle_dropping(false, now);
  EXPECT_EQ(leave_and_return(), Group::kStablePeriod);
}

TEST_F(GroupTest, TheFirstMasterGetsASecondsGraceAtStartUp) {
  start(2);
  EXPECT_EQ(actions(), "dial 0, dial 1");
  group->handle_answered(1, now);
  EXPECT_EQ(actions(), "");
  EXPECT_EQ(wait(), 1s);
  group->handle_up(1, now);
  EXPECT_EQ(actions(), "sign-in 1, promote 1, connected 1, abandon 0");
}

TEST_F(GroupTest, ThePaceLengthensTheGraceAndARenewalThatIsPlanned) {
  start(2, {.renew_interval = 100s});
  group->set_pace(20s, 1);
  group->handle_answered(0, now);
  group->handle_answered(1, now);
  EXPECT_EQ(wait(), 25s);
  group->handle_up(0, now);
  const Duration planned = group->next_dial(0) - now;
  group->set_pace(20s, 3);
  EXPECT_EQ(group->next_dial(0) - now, 3 * planned);
}

TEST_F(GroupTest, AFalseAlarmCostsNoSignIn) {
  start(2, {}, 0);
  group->handle_suspect(true, now);
  group->handle_answered(0, now);
  group->handle_answered(1, now);
  group->handle_suspect(false, now);
  EXPECT_EQ(actions(), "dial 0, dial 1, abandon 0, abandon 1");
}

TEST_F(GroupTest, TheSameMasterIsPreferredUnlessItsWorkersAreStuck) {
  for (const Reason reason : {Reason::kSilent, Reason::kWorkersStuck}) {
    start(3, {}, 1);
    group->handle_suspect(true, now);
    for (const size_t master : {0U, 1U, 2U}) group->handle_answered(master, now);
    actions();
    group->handle_lost(reason, 1ms, now);
    EXPECT_EQ(actions(), reason == Reason::kSilent ? "disconnected 1, sign-in 1"
                                                   : "disconnected 1, sign-in 2");
  }
}

TEST_F(GroupTest, ADialThatWaitedOutAnOutageEarnsNoLongerGrace) {
  start(2);
  now += 3s;
  connect(0);
  now += 1min;
  group->handle_lost(Reason::kClosed, 1ms, now);
  group->handle_answered(1, now);
  EXPECT_EQ(wait(), 250ms);
  EXPECT_EQ(group->attempt(1), Group::Attempt::kSigningIn);
}

TEST_F(GroupTest, AMoveIsSilentUnlessThereWasAGap) {
  start(2, {}, 0);
  group->handle_address_gone(true, now);
  connect(0);
  EXPECT_EQ(actions(), "dial 0, sign-in 0, promote 0");
  group->handle_gap(Reason::kSilent);
  EXPECT_EQ(actions(), "disconnected 0, connected 0");
}

TEST_F(GroupTest, AFlappingMasterIsHeldOffForLongerEachTime) {
  start(2, {.failback = true, .failback_interval = 30s}, 1);
  for (const Duration expected : {30s, 60s, 120s}) {
    EXPECT_EQ(wait(), expected);
    connect(0);
    EXPECT_EQ(actions(), "dial 0, sign-in 0, promote 0, connected 0, disconnected 1");
    now += 1min;
    group->handle_lost(Reason::kClosed, 1ms, now);
    group->handle_failed(0, Reason::kRefused, now);
    connect(1);
    actions();
  }
}

TEST_F(GroupTest, AChangeOfTheNetworkCutsAWaitShortButNotThatForAPendingKey) {
  start(1, {.redial = {5s, 5s}});
  group->handle_failed(0, Reason::kUnreachable, now);
  group->handle_prospect(0, now);
  EXPECT_EQ(wait(), 500ms);
  group->handle_failed(0, Reason::kKeyPending, now);
  group->handle_prospect(0, now);
  EXPECT_EQ(wait(), 10s);
}

TEST_F(GroupTest, WaitsAreResetByAQuietPeriodAndNotByConnecting) {
  start(1, {.redial = {1s, 60s}}, 0);
  const auto flap = [this](Duration lasting) {
    now += lasting;
    group->handle_lost(Reason::kClosed, 1ms, now);
    const Duration waited = group->attempt(0) == Group::Attempt::kNone ? wait() : 0s;
    connect(0);
    return waited;
  };
  for (const Duration expected : {0s, 2s, 4s, 8s}) EXPECT_EQ(flap(1s), expected);
  EXPECT_EQ(flap(Group::kQuietPeriod), 0s);
}

}  // namespace
}  // namespace holdfast::failover
