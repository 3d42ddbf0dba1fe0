// Killing a process keeps the page cache, so these two tests stand in for the machine: one cuts the
// power at each sync in turn, the other fails each operation on the files in turn.
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "agent/spool/test_spool.h"
#include "agent/spool/test_vfs.h"

namespace holdfast::spool {
namespace {

// What the spool has told its user so far.
struct Promises {
  std::set<std::string> started;
  std::set<std::string> finished;
  std::set<std::string> confirmed;  // By a master: these results may be gone.
};

std::string output_of(const std::string& jid) {
  // Some fit in a page and some span several.
  return std::string(static_cast<std::size_t>(std::stoi(jid) % 3) * 3000, 'x') + jid;
}

// Runs jobs as the daemon does, with every other result confirmed and a restart half-way.
void run_jobs(TestSpool& spool, Promises& promises, int jobs, bool sync = true) {
  spool.open();
  for (int number = 0; number < jobs; ++number) {
    const std::string jid = cat(number);
    spool.sync = sync;
    spool.accept(jid);
    if (spool.durable) promises.started.insert(jid);
    spool.finish(result_of(jid, output_of(jid)));
    if (spool.durable) promises.finished.insert(jid);
    spool.sync = false;
    if (const Envelope next = spool.next_message().envelope; number % 2 == 1 && next.id != 0) {
      promises.confirmed.insert(next.subject);
      spool.settle(next.id);
    }
    spool.storage->recover();
    if (number == jobs / 2) spool.open();
  }
}

// Opens the spool and gives the first promise that it has not kept, or nothing.
std::string broken_promise(TestSpool& spool, const Promises& promises) {
  spool.sync = false;
  spool.reboot();
  if (!spool.storage->durable()) return "not durable: " + spool.storage->problem();
  if (!spool.storage->set_aside_files().empty()) return "the database is damaged";
  std::set<std::string> results;
  for (Message next = spool.next_message(); next.envelope.id != 0; next = spool.next_message()) {
    const std::string& jid = next.envelope.subject;
    if (next.load["return"].text() != output_of(jid)) return "a changed result of " + jid;
    if (!results.insert(jid).second) return "two results of " + jid;
    if (spool.accept(jid).state != JobState::kFinished) return "a result of unfinished " + jid;
    spool.settle(next.envelope.id);
  }
  if (!spool.storage->summary().drops.empty()) return "something was dropped";
  for (const std::string& jid : promises.started) {
    const Admission again = spool.accept(jid);
    if (again.verdict != Admission::Verdict::kRepeat) return jid + " would run twice";
    const bool finished = again.state == JobState::kFinished || promises.finished.contains(jid);
    if (finished && !results.contains(jid) && !promises.confirmed.contains(jid)) {
      return "the result of " + jid + " is lost";
    }
  }
  return "";
}

struct PowerCuts {
  int tried = 0;
  std::vector<std::string> broken;
};

PowerCuts cut_power_at_each_sync(int jobs, bool sync) {
  TestVfs vfs;
  TestSpool running(TestVfs::kName);
  Promises promises;
  PowerCuts cuts;
  Random random(1);
  vfs.before = [&](TestVfs::Operation operation) {
    if (operation != TestVfs::Operation::kSync) return SQLITE_OK;
    for (const double survival : {0.0, 0.5, 0.95, 1.0}) {
      TestSpool revived;
      std::filesystem::copy(running.directory, revived.directory);
      for (const auto& [path, content] : vfs.after_power_cut(random, survival)) {
        std::ofstream(revived.directory / std::filesystem::path(path).filename()) << content;
      }
      const std::string broken = broken_promise(revived, promises);
      if (!broken.empty()) cuts.broken.push_back(cat("cut ", cuts.tried, ": ", broken));
      ++cuts.tried;
    }
    return SQLITE_OK;
  };
  run_jobs(running, promises, jobs, sync);
  running.storage.reset();
  return cuts;
}

TEST(PowerLoss, BreaksNoPromiseAtAnySync) {
  const PowerCuts cuts = cut_power_at_each_sync(10, true);
  EXPECT_GT(cuts.tried, 4 * 2 * 10);
  EXPECT_EQ(cuts.broken, std::vector<std::string>());
}

TEST(PowerLoss, IsNoticedWhenCommitsAreNotSynced) {
  EXPECT_FALSE(cut_power_at_each_sync(4, false).broken.empty());
}

// Fails `length` operations from the one numbered `first`. False if there were not so many.
bool fail_operations(int first, int length) {
  TestVfs vfs;
  TestSpool spool(TestVfs::kName);
  Promises promises;
  int count = 0;
  vfs.before = [&](TestVfs::Operation operation) {
    const int number = count++;
    if (number < first || number >= first + length) return SQLITE_OK;
    return operation == TestVfs::Operation::kWrite && first % 2 == 0 ? SQLITE_FULL : SQLITE_IOERR;
  };
  run_jobs(spool, promises, 3);
  vfs.mend();
  spool.storage->recover();
  // The last job ran after the restart, so it is on disk by now even if it was not at the time.
  promises.started.insert("2");
  promises.finished.insert("2");
  EXPECT_EQ(broken_promise(spool, promises), "") << length << " failures from operation " << first;
  return count > first;
}

TEST(FailingDisk, BreaksNoPromiseAtAnyOperation) {
  int first = 0;
  while (fail_operations(first, 1) && !HasFailure()) ++first;
  EXPECT_GT(first, 200);
}

TEST(FailingDisk, BreaksNoPromiseWhenItStaysBroken) {
  int first = 0;
  while (fail_operations(first, 1'000'000) && !HasFailure()) first += 3;
  EXPECT_GT(first, 200);
}

}  // namespace
}  // namespace holdfast::spool
