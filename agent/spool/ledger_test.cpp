#include "agent/spool/ledger.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "agent/spool/test_spool.h"

namespace holdfast::spool {
namespace {

using std::chrono::days;
using testing::ElementsAre;
using testing::HasSubstr;
using Verdict = Admission::Verdict;

class Ledger : public testing::Test, public TestSpool {
 protected:
  Ledger() { open(); }
  void forget() {
    run([&] { ledger::forget_old_jobs(*storage); });
  }
  // From a master whose clock is right, of a job that it published so long ago.
  Verdict deliver(const std::string& jid, std::chrono::seconds age) {
    const std::chrono::seconds masters_time(now.unix_seconds - clock_error);
    const Job job{.key = key_of(published(jid)),
                  .published = (masters_time - age).count(),
                  .master_clock = MasterClock{masters_time, now.uptime}};
    return ask([&] { return ledger::accept(*storage, job); }).verdict;
  }
  void step_clock(std::int64_t seconds) {
    now.unix_seconds += seconds;
    clock_error += seconds;
  }
  void begin_anew() {
    directory += "-anew";
    open();
  }

  std::int64_t clock_error = 0;
};

TEST(JobKeys, CoverFunctionAndArgumentsButNotTheirSpelling) {
  EXPECT_NE(key_of(published("1", "a")), key_of(published("1", "b")));
  Value respelt = published("1");
  respelt.set("arg", Value::list({Value::bytes("true")}));
  respelt.set("tgt", "web*");
  EXPECT_EQ(key_of(respelt), key_of(published("1")));
}

TEST(JobKeys, SurviveBeingText) {
  const JobKey key = key_of(published("odd-jid/with-dashes"));
  EXPECT_EQ(JobKey::parse(key.text()), key);
  EXPECT_EQ(JobKey::parse(""), std::nullopt);
  EXPECT_EQ(JobKey::parse("abc-1"), std::nullopt);
}

TEST_F(Ledger, AnswersARepeatWithTheJobsState) {
  EXPECT_EQ(accept("1", false).verdict, Verdict::kNew);
  EXPECT_EQ(accept("1").verdict, Verdict::kRepeat);
  EXPECT_EQ(accept("1").state, JobState::kAccepted);
  run([&] { ledger::set_state(*storage, key_of(published("1")), JobState::kParked); });
  EXPECT_EQ(accept("1").state, JobState::kParked);
  finish(result_of("1"));
  reboot();
  EXPECT_EQ(accept("1").state, JobState::kFinished);
}

TEST_F(Ledger, GivesBackWhatWasUnfinished) {
  accept("1", false);
  accept("2");
  accept("3");
  run([&] {
    ledger::set_state(*storage, key_of(published("2")), JobState::kStarted,
                      Value::map({{"pid", 7}}));
  });
  finish(result_of("3"));
  reboot();
  const auto jobs = unfinished();
  ASSERT_EQ(jobs.size(), 2);
  EXPECT_EQ(jobs[0].state, JobState::kAccepted);
  EXPECT_EQ(jobs[0].load, published("1"));
  EXPECT_EQ(jobs[0].origin, master_a());
  EXPECT_EQ(jobs[1].state, JobState::kStarted);
  EXPECT_EQ(jobs[1].process["pid"], Value(7));
}

TEST_F(Ledger, KeepsTheFirstResultOfAJobOnly) {
  accept("1");
  finish(result_of("1", "first"));
  finish(result_of("1", "second"));
  run([&] { ledger::set_state(*storage, key_of(published("1")), JobState::kAccepted); });
  EXPECT_THAT(subjects(), ElementsAre("1"));
  EXPECT_EQ(next_message().load["return"], Value("first"));
  EXPECT_TRUE(unfinished().empty());
}

TEST_F(Ledger, KnowsAScheduledResultByItsUidEvenAfterDelivery) {
  JobResult scheduled = result_of("req");
  scheduled.key.reset();
  finish(scheduled);
  settle(next_message().envelope.id);
  open();
  finish(scheduled);
  EXPECT_TRUE(subjects().empty());
  scheduled.uid = new_uid();
  finish(scheduled);
  EXPECT_THAT(subjects(), ElementsAre("req"));
}

TEST_F(Ledger, EndsASilentJobWithNoResult) {
  accept("1");
  finish({.key = key_of(published("1")), .to = master_a()});
  EXPECT_EQ(accept("1").state, JobState::kFinished);
  EXPECT_TRUE(subjects().empty());
}

TEST_F(Ledger, RemembersForFourteenDaysWhateverTheClockOrTheLimitsSay) {
  options.max_messages = 1;
  options.remember_jobs = 1s;
  finish(result_of("1"));
  finish(result_of("2"));
  now.unix_seconds += std::int64_t{10} * 365 * 86400;
  pass(days(7));
  forget();
  reboot();
  pass(days(6));
  forget();
  EXPECT_EQ(accept("1").verdict, Verdict::kRepeat);
  pass(days(1));
  forget();
  EXPECT_EQ(ask([&] { return storage->job_count(); }), 0);
}

TEST_F(Ledger, NeverForgetsAJobThatIsStillRunning) {
  accept("1");
  pass(days(100));
  forget();
  EXPECT_EQ(accept("1").state, JobState::kStarted);
  EXPECT_EQ(accept("1").verdict, Verdict::kRepeat);
}

TEST_F(Ledger, RefusesARedeliveryFromBeforeItBegan) {
  const std::int64_t began = now.unix_seconds;
  now.unix_seconds += 86400;  // Switched off for a day.
  reboot();
  EXPECT_THAT(accept("1", true, began - 1).reason, HasSubstr("older than the ledger"));
  EXPECT_EQ(accept("2", true, began).verdict, Verdict::kNew);
}

TEST_F(Ledger, VouchesForNothingEarlierAfterSaltMinionButStillRunsWhatWaits) {
  const std::int64_t began = now.unix_seconds;
  accept("queued", false);
  accept("parked");
  run([&] { ledger::set_state(*storage, key_of(published("parked")), JobState::kParked); });
  storage.reset();
  pass(std::chrono::hours(1));
  EXPECT_TRUE(declare_ledger_interrupted(directory));
  open();
  EXPECT_EQ(unfinished().at(0).state, JobState::kAccepted);
  EXPECT_EQ(unfinished().at(1).state, JobState::kStarted);
  EXPECT_EQ(accept("meanwhile", true, began + 60).verdict, Verdict::kRefused);
  EXPECT_EQ(accept("since", true, now.unix_seconds).verdict, Verdict::kNew);
}

TEST_F(Ledger, ForgetsWhichAttemptItStartedOnceItIsInDoubt) {
  accept("1", false);
  const Value process = Value::map({{"attempt", "first"}, {"pid", 7}});
  run([&] { ledger::set_state(*storage, key_of(published("1")), JobState::kStarted, process); });
  reboot();
  EXPECT_EQ(unfinished().at(0).process, process);
  storage.reset();
  ASSERT_EQ(unlink((directory + "/ledger-complete").c_str()), 0);
  open();
  EXPECT_EQ(unfinished().at(0).process, Value::map({{"pid", 7}}));
}

TEST_F(Ledger, DoesNotVouchForMoreAfterAStartWithTheClockBehind) {
  const std::int64_t began = now.unix_seconds;
  storage.reset();
  EXPECT_TRUE(declare_ledger_interrupted(directory));
  now.unix_seconds = 0;
  open();
  now.unix_seconds = began + 60;
  EXPECT_EQ(accept("older", true, began - 1).verdict, Verdict::kRefused);
}

TEST_F(Ledger, RefusesARedeliveryThatItHasForgotten) {
  pass(days(1));
  const std::int64_t first_published = now.unix_seconds;
  accept("1", true, first_published);
  finish(result_of("1"));
  pass(days(15));
  forget();
  EXPECT_EQ(accept("1", true, first_published).verdict, Verdict::kRefused);
  EXPECT_EQ(accept("2", true, now.unix_seconds - 86400).verdict, Verdict::kNew);
}

TEST_F(Ledger, KnowsItsAgeWhateverItsClockSaidAtTheStart) {
  for (const std::int64_t error : {7200, -7200}) {
    step_clock(error - clock_error);
    begin_anew();
    pass(10min);
    open();
    EXPECT_EQ(deliver("younger", 9min), Verdict::kNew) << error;
    now.unix_seconds += 86400;  // Switched off for a day.
    reboot();
    EXPECT_EQ(deliver("younger too", days(1) + 9min), Verdict::kNew) << error;
    EXPECT_EQ(deliver("older", days(1) + 11min), Verdict::kRefused) << error;
  }
}

TEST_F(Ledger, VouchesForTheTimeSwitchedOffAndNoMoreWhateverItsClockSaysNow) {
  for (const std::int64_t error : {7200, -1'700'000'000}) {
    step_clock(-clock_error);
    begin_anew();
    now.unix_seconds += 86400;
    step_clock(error);
    reboot();
    EXPECT_EQ(deliver("younger", days(1) - 1min), Verdict::kNew) << error;
    EXPECT_EQ(deliver("older", days(1) + 1min), Verdict::kRefused) << error;
  }
}

TEST_F(Ledger, RefusesWhatItHasForgottenAndNothingYounger) {
  step_clock(std::int64_t{365} * 86400);
  finish(result_of("1"));
  pass(days(14));
  forget();
  EXPECT_EQ(deliver("1", days(14)), Verdict::kRefused);
  EXPECT_EQ(deliver("2", days(13)), Verdict::kNew);
}

TEST_F(Ledger, TakesADeferredJobAgainButNotAnExpiredOne) {
  for (const JobState state : {JobState::kDeferred, JobState::kExpired}) {
    const std::string jid(name_of(state));
    accept(jid, false);
    EXPECT_TRUE(
        ask([&] { return ledger::end_unrun(*storage, options, key_of(published(jid)), state); }));
  }
  reboot();
  EXPECT_TRUE(unfinished().empty());
  EXPECT_EQ(accept("expired").state, JobState::kExpired);
  EXPECT_EQ(accept("deferred", false).verdict, Verdict::kNew);
  EXPECT_EQ(unfinished().at(0).load, published("deferred"));
}

TEST_F(Ledger, OutgrowsAClockThatWasFarAheadAtFirst) {
  now.unix_seconds -= std::int64_t{365} * 86400;
  accept("live");
  EXPECT_EQ(accept("2", true, now.unix_seconds + 1).verdict, Verdict::kNew);
}

}  // namespace
}  // namespace holdfast::spool
