#include "agent/spool/storage.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <sys/stat.h>

#include <filesystem>

#include "agent/spool/offline_events.h"
#include "agent/spool/test_spool.h"
#include "agent/spool/test_vfs.h"
#include "base/file.h"

namespace holdfast::spool {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Verdict = Admission::Verdict;

std::string content_of(const std::string& path) { return read_file(path, SIZE_MAX / 2).value(); }

class Stored : public testing::Test, public TestVfs, public TestSpool {
 protected:
  Stored() : TestSpool(kName) { TestSpool::open(); }
  void restart() { TestSpool::open(); }
  [[nodiscard]] std::string file(const char* name) const { return cat(directory, '/', name); }
};

TEST_F(Stored, IsSealedAndTheOwnersAlone) {
  const mode_t mask = umask(0);
  directory += "-with-no-umask";
  restart();
  const Job job{key_of(published("1", "hunter2")), master_a(), published("1", "hunter2")};
  run([&] { std::ignore = ledger::accept(*storage, job); });
  finish(result_of("2", "hunter2"));
  ASSERT_TRUE(offline_events::post(directory, {.tag = "t", .data = "hunter2", .uid = new_uid()}));
  umask(mask);
  ASSERT_TRUE(path_exists(file("spool.db-wal")));
  using std::filesystem::perms;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    EXPECT_EQ(entry.status().permissions() & ~perms::owner_all, perms::none) << entry;
    if (entry.is_regular_file()) {
      EXPECT_EQ(content_of(entry.path()).find("hunter2"), std::string::npos) << entry;
    }
  }
}

TEST_F(Stored, TakesNoSlipInOurOwnSqlForDamage) {
  Database database(file("other.db"), "");
  database.run("SELECT nothing FROM nowhere");
  EXPECT_EQ(database.failure().value_or(Failure{Failure::Kind::kDamaged}).kind,
            Failure::Kind::kUnavailable);
}

TEST_F(Stored, LeavesANewerFormatUntouchedAndWorksInMemory) {
  storage.reset();
  {
    Database newer(file("spool.db"), "");
    newer.checkpoint_on_close(true);
    newer.script("PRAGMA user_version = 2");
  }
  const std::string before_start = content_of(file("spool.db"));
  restart();
  finish(result_of("1"));
  storage->recover();
  EXPECT_THAT(storage->problem(), HasSubstr("format 2"));
  EXPECT_THAT(subjects(), ElementsAre("1"));
  storage.reset();
  EXPECT_TRUE(content_of(file("spool.db")) == before_start);
}

TEST_F(Stored, SetsADamagedFileAsideAndKnowsThatTheLedgerBeginsAnew) {
  const std::int64_t long_ago = now.unix_seconds;
  finish(result_of("1"));
  storage.reset();
  const std::string garbage(8192, 'x');
  ASSERT_TRUE(replace_file(file("spool.db"), garbage, 0600));
  pass(1h);
  restart();
  EXPECT_EQ(accept("1", true, long_ago).verdict, Verdict::kRefused);
  EXPECT_TRUE(durable);
  EXPECT_EQ(dropped(drop_reason::kDamaged), 1);
  restart();
  ASSERT_EQ(storage->set_aside_files().size(), 1);
  EXPECT_EQ(content_of(storage->set_aside_files().front()), garbage);
}

TEST_F(Stored, SurvivesDamageToAnyPageAndSavesWhatItCan) {
  for (int jid = 0; jid < 20; ++jid) finish(result_of(cat(jid), std::string(500, 'x')));
  storage.reset();
  const std::string whole = content_of(file("spool.db"));
  constexpr std::size_t kPage = 4096;
  int salvaged = 0;
  for (std::size_t page = 0; page < whole.size() / kPage; ++page) {
    SCOPED_TRACE(cat("page ", page));
    storage.reset();
    ASSERT_TRUE(replace_file(file("spool.db"),
                             std::string(whole).replace(page * kPage, kPage, kPage, '\xAA'), 0600));
    restart();
    accept("new");
    finish(result_of("new"));
    std::vector<std::string> delivered;
    for (Message message = next_message(); message.envelope.id != 0; message = next_message()) {
      delivered.push_back(message.envelope.subject);
      settle(message.envelope.id);
      ASSERT_LE(delivered.size(), 21);
    }
    EXPECT_TRUE(durable);
    EXPECT_THAT(delivered, testing::Contains("new"));
    EXPECT_TRUE(delivered.size() == 21 || dropped(drop_reason::kDamaged) > 0);
    salvaged += delivered.size() > 1 && dropped(drop_reason::kDamaged) > 0 ? 1 : 0;
  }
  EXPECT_GT(salvaged, 5);
}

TEST_F(Stored, KeepsTheLedgerWhenTheKeyIsDamaged) {
  accept("waiting", false);
  finish(result_of("1"));
  ASSERT_TRUE(replace_file(file("spool.key"), "holdfast spool key 1\ncut", 0600));
  restart();
  EXPECT_EQ(storage->set_aside_files().size(), 1);
  EXPECT_EQ(accept("1").verdict, Verdict::kRepeat);
  EXPECT_TRUE(unfinished().at(0).load.is_nil());
  finish(result_of("2"));
  EXPECT_EQ(next_message().envelope.subject, "2");
  EXPECT_EQ(dropped(drop_reason::kUnreadable), 1);
}

TEST_F(Stored, GoesOnInMemoryWhileTheDiskIsFullAndWritesItAllAfterwards) {
  finish(result_of("delivered"));
  finish(result_of("kept"));
  fill_disk();
  EXPECT_EQ(accept("new").verdict, Verdict::kNew);
  ASSERT_FALSE(durable);
  EXPECT_THAT(storage->problem(), HasSubstr("full"));
  EXPECT_EQ(accept("kept").verdict, Verdict::kRepeat);
  EXPECT_EQ(accept("new").verdict, Verdict::kRepeat);
  EXPECT_EQ(accept("again", true, now.unix_seconds).verdict, Verdict::kUnrecorded);
  finish(result_of("new"));
  settle(next_message().envelope.id);
  storage->recover();
  EXPECT_FALSE(storage->durable());

  const std::int64_t earlier = now.unix_seconds;
  mend();
  storage->recover();
  pass(1h);
  reboot();
  EXPECT_THAT(subjects(), ElementsAre("kept", "new"));
  EXPECT_EQ(accept("new").state, JobState::kFinished);
  EXPECT_EQ(accept("again", true, earlier).verdict, Verdict::kNew);
}

// The daemon stops while the disk is full, having begun two jobs and not two others.
class Missed : public Stored {
 protected:
  Missed() {
    accept("begun", false);
    accept("waiting", false);
    fill_disk();
    run([&] { ledger::set_state(*storage, key_of(published("begun")), JobState::kStarted); });
    accept("unrecorded");
    accept("unrecorded and unbegun", false);
  }
  void stop() {
    EXPECT_FALSE(durable);
    storage.reset();
    pass(1min);
  }
  void start_mended() {
    mend();
    restart();
  }
  void expect_all_in_doubt() {
    start_mended();
    EXPECT_EQ(unfinished().at(1).state, JobState::kStarted);
    EXPECT_EQ(accept("unrecorded", true, earlier).verdict, Verdict::kRefused);
  }

  std::int64_t earlier = now.unix_seconds;
};

// Root may write whatever the modes say, but can neither write to a directory nor unlink it.
class ReadOnly : public Stored {
 protected:
  ReadOnly() {
    run_directory = root / "run";
    std::filesystem::create_directory(run_directory);
    restart();
    accept("waiting", false);
    fill_disk();
    for (const char* name : kFiles) {
      std::filesystem::rename(file(name), root / name);
      std::filesystem::create_directory(file(name));
    }
  }
  void make_writable() {
    mend();
    for (const char* name : kFiles) {
      std::filesystem::remove(file(name));
      std::filesystem::rename(root / name, file(name));
    }
  }
  void start_mended() {
    EXPECT_FALSE(durable);
    storage.reset();
    pass(1min);
    make_writable();
    restart();
  }
  bool would_start_again(const std::string& jid) {
    return ask([&] {
      std::ignore = ledger::take_in(*storage, new_uid());  // A write, so that the fault shows.
      return storage->would_start_again(key_of(published(jid)));
    });
  }

  static constexpr std::array kFiles = {"ledger-complete", "ledger-missed"};
  std::int64_t earlier = now.unix_seconds;
};

TEST_F(ReadOnly, TheJobsThatBeganAreKnownAfterRestarts) {
  accept("first");
  restart();
  accept("second");
  start_mended();
  EXPECT_TRUE(std::filesystem::is_empty(run_directory));
  for (const char* jid : {"first", "second"}) {
    EXPECT_EQ(accept(jid, true, earlier).state, JobState::kLost) << jid;
  }
  EXPECT_EQ(unfinished().at(0).state, JobState::kAccepted);
  EXPECT_EQ(accept("never seen", true, earlier).verdict, Verdict::kNew);
}

TEST_F(ReadOnly, AllAreInDoubtPastTheRoomOfTheList) {
  for (std::size_t job = 0; job < MissedJobs::kFileBytes / 200; ++job) {
    accept(cat(std::string(180, '0'), job));
  }
  start_mended();
  EXPECT_EQ(accept("never seen", true, earlier).verdict, Verdict::kRefused);
}

TEST_F(ReadOnly, OnlyAJobThatWaitsOnDiskWouldStartAgain) {
  accept("new", false);
  EXPECT_FALSE(would_start_again("new"));
  EXPECT_TRUE(would_start_again("waiting"));
  make_writable();
  storage->recover();
  EXPECT_FALSE(would_start_again("waiting"));
  fill_disk();
  EXPECT_FALSE(would_start_again("waiting"));
  EXPECT_FALSE(durable);
}

TEST_F(Missed, OnlyTheJobsThatBeganAreInDoubt) {
  stop();
  restart();
  accept("after a restart");
  stop();
  start_mended();
  reboot();
  EXPECT_EQ(unfinished().at(0).state, JobState::kStarted);
  EXPECT_EQ(unfinished().at(1).state, JobState::kAccepted);
  for (const char* jid : {"unrecorded", "after a restart"}) {
    EXPECT_EQ(accept(jid, true, earlier).state, JobState::kLost) << jid;
  }
  for (const char* jid : {"unrecorded and unbegun", "never seen"}) {
    EXPECT_EQ(accept(jid, true, earlier).verdict, Verdict::kNew) << jid;
  }
}

TEST_F(Missed, AResultThatComesAfterAllIsSentOnce) {
  stop();
  start_mended();
  finish(result_of("unrecorded"));
  finish(result_of("unrecorded"));
  EXPECT_THAT(subjects(), ElementsAre("unrecorded"));
  EXPECT_EQ(accept("unrecorded").state, JobState::kFinished);
}

TEST_F(Missed, NoneIsInDoubtOnceTheDiskHasTakenItAll) {
  run([&] { ledger::set_state(*storage, key_of(published("begun")), JobState::kAccepted); });
  mend();
  storage->recover();
  fill_disk();
  accept("later");
  stop();
  start_mended();
  EXPECT_EQ(unfinished().at(0).state, JobState::kAccepted);
}

TEST_F(Missed, AllAreInDoubtPastTheRoomOfTheList) {
  sync = false;
  for (std::size_t job = 0; job < MissedJobs::kFileBytes / 200; ++job) {
    accept(cat(std::string(180, '0'), job));
  }
  stop();
  expect_all_in_doubt();
}

TEST_F(Missed, AllAreInDoubtIfTheListTakesNoWrite) {
  ASSERT_EQ(unlink(file("ledger-missed").c_str()), 0);
  ASSERT_EQ(symlink("/dev/full", file("ledger-missed").c_str()), 0);
  accept("unlisted");
  stop();
  expect_all_in_doubt();
}

TEST_F(Missed, AllAreInDoubtAfterSaltMinion) {
  stop();
  declare_ledger_interrupted(directory);
  expect_all_in_doubt();
}

TEST_F(Missed, AllAreInDoubtIfTheFirstReleaseHasRunSince) {
  stop();
  {
    Database database(file("spool.db"), "");
    database.script("PRAGMA locking_mode = EXCLUSIVE");
    database.run("UPDATE summary SET complete_since = complete_since + 1");
    ASSERT_FALSE(database.failure());
  }
  expect_all_in_doubt();
}

TEST_F(Stored, BoundsItsMemoryWhileTheDiskIsFull) {
  finish(result_of("on disk"));
  fill_disk();
  const std::string large(outbox::kMaxUnsavedBytes / 2, 'x');
  finish(result_of("1", large));
  finish(result_of("2", large));
  EXPECT_THAT(subjects(), ElementsAre("on disk", "2", "1"));
  EXPECT_EQ(dropped(drop_reason::kFull), 1);
}

TEST_F(Stored, JoinsAFileThatOpensLate) {
  finish(result_of("old"));
  storage.reset();
  before = [](Operation) { return SQLITE_IOERR; };
  restart();
  finish(result_of("new"));
  ASSERT_THAT(subjects(), ElementsAre("new"));
  mend();
  storage->recover();
  EXPECT_THAT(subjects(), ElementsAre("old", "new"));
  EXPECT_TRUE(durable);
}

// Whatever the disk does in between, the spool holds what a plain list would.
bool behaves_like_a_list(const std::vector<std::uint8_t>& steps) {
  TestVfs vfs;
  TestSpool spool(TestVfs::kName);
  spool.open();
  std::vector<std::string> waiting;
  std::set<std::string> finished;
  for (const std::uint8_t step : steps) {
    const std::string jid = cat(step / 8 % 16);
    const auto first = [&] { return spool.ask([&] { return spool.storage->select({}, 1); }); };
    if (step % 8 < 3) {
      spool.finish(result_of(jid));
      if (finished.insert(jid).second) waiting.push_back(jid);
    } else if (step % 8 == 3 && !waiting.empty()) {
      spool.settle(first().at(0).id);
      waiting.erase(waiting.begin());
    } else if (step % 8 == 4 && !waiting.empty()) {
      spool.settle(first().at(0).id, outbox::Outcome::kConfirmed, true);
    } else if (step % 8 == 5) {
      vfs.fill_disk();
    } else if (step % 8 > 5) {
      vfs.mend();
      spool.storage->recover();
      if (step % 8 == 7) spool.reboot();
    }
    const auto backlogs = spool.ask([&] { return spool.storage->backlogs(); });
    const std::size_t counted = backlogs.empty() ? 0 : backlogs.front().messages;
    if (spool.subjects() != waiting || counted != waiting.size()) return false;
    if (!waiting.empty() && spool.next_message().load["jid"] != Value(waiting.front()))
      return false;
  }
  return true;
}

TEST(StoredProperty, AFullDiskChangesNothingThatCanBeSeen) {
  const auto steps = rc::gen::container<std::vector<std::uint8_t>>(
      rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint8_t>()));
  EXPECT_TRUE(rc::check([&] { return behaves_like_a_list(*steps); }));
}

}  // namespace
}  // namespace holdfast::spool
