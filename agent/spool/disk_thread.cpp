#include "agent/spool/disk_thread.h"

#include <malloc.h>
#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <vector>

#include "agent/spool/ledger.h"
#include "agent/spool/message.h"
#include "agent/spool/outbox.h"
#include "base/clock.h"
#include "base/log.h"

namespace holdfast::spool {
namespace {

constexpr std::size_t kLargestBatch = 256;
constexpr auto kLongestStop = std::chrono::seconds(10);
// Every job passes through here, so by then the whole daemon has memory to give back.
constexpr auto kQuietBeforeTidying = std::chrono::seconds(10);
// Long enough after a start for every leftover file to have met its receipt.
constexpr Uptime kForgetInterval = std::chrono::minutes(10);
constexpr Uptime kShortestRecoveryPause = std::chrono::seconds(1);
// An attempt that fails may first have written all that is in memory.
constexpr int kRecoveryPausePerEffort = 20;

Figures read_figures(Storage& storage) {
  Figures figures;
  Status& status = figures.status;
  status.durable = storage.durable();
  status.problem = storage.problem();
  status.set_aside = storage.set_aside_files();
  status.backlogs = storage.backlogs();
  for (const Backlog& backlog : status.backlogs) {
    status.messages += backlog.messages;
    status.bytes += backlog.bytes;
  }
  status.remembered_jobs = storage.job_count();
  status.complete_since = storage.summary().complete_since;
  for (const auto& [key, count] : storage.summary().drops) {
    status.dropped[key.second] += count.total;
    if (count.unreported > 0) figures.groups_with_unreported_drops.insert(key.first);
  }
  for (const Envelope& oldest : storage.select({}, 1)) figures.oldest = oldest.created.uptime;
  return figures;
}

}  // namespace

// Owned by the thread too, so that one that hangs in a sync can be left behind.
struct DiskThread::Shared {
  struct Batch {
    std::vector<Work> works;
    bool sync = false;
    std::shared_ptr<const Options> options;
  };

  // Empty when it is time to stop.
  Batch take_batch(Storage& storage) {
    std::unique_lock lock(mutex);
    const auto has_work = [this] { return stopping || !queue.empty(); };
    if (!changed.wait_for(lock, kQuietBeforeTidying, has_work)) {
      lock.unlock();
      storage.drop_cached_pages();
      malloc_trim(0);
      lock.lock();
      changed.wait(lock, has_work);
    }
    Batch batch{.options = options};
    while (!queue.empty() && batch.works.size() < kLargestBatch) {
      batch.sync = batch.sync || queue.front().first == Sync::kNeeded;
      batch.works.push_back(std::move(queue.front().second));
      queue.pop_front();
    }
    return batch;
  }

  void serve(Storage& storage, const std::function<void(std::size_t, Figures)>& report) {
    Uptime forget_at = storage.now().uptime + kForgetInterval;
    Uptime recover_at{0};
    for (Batch batch = take_batch(storage); !batch.works.empty(); batch = take_batch(storage)) {
      const Uptime now = moment_now().uptime;
      if (!storage.durable() && now >= recover_at) {
        storage.recover();
        const Uptime effort = moment_now().uptime - now;
        recover_at = now + std::max(kShortestRecoveryPause, effort * kRecoveryPausePerEffort);
      }
      const bool forget = now >= forget_at;
      if (forget) forget_at = now + kForgetInterval;
      Figures figures;
      storage.transact(batch.sync, [&] {
        if (forget) ledger::forget_old_jobs(storage);
        outbox::expire(storage, *batch.options);
        for (const Work& work : batch.works) work(storage, *batch.options);
        figures = read_figures(storage);
      });
      report(std::exchange(batch.works, {}).size(), std::move(figures));
    }
    storage.recover();
    // Notes the time, so that what waits here goes on ageing from now after a reboot.
    if (!storage.transact(true, [] {})) {
      log::error("the spool stops with changes that it could not write: ", storage.problem());
    }
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::pair<Sync, Work>> queue;
  std::shared_ptr<const Options> options;
  bool stopping = false;
  bool stopped = false;
};

DiskThread::DiskThread(io::Loop& loop, Options options, Listener listener)
    : listener_(std::move(listener)), mailbox_(loop), shared_(std::make_shared<Shared>()) {
  Storage::Options where{.directory = options.directory,
                         .boot_id = boot_id(),
                         .clock = moment_now,
                         .run_directory = options.run_directory};
  shared_->options = std::make_shared<const Options>(std::move(options));
  // `this` is touched on the loop alone, by a task that the mailbox drops once we are gone.
  auto report = [this, send = mailbox_.sender()](std::size_t count, Figures figures) {
    send([this, count, figures = std::move(figures)] { committed(count, figures); });
  };
  thread_ = std::thread([shared = shared_, where = std::move(where), report = std::move(report)] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    pthread_setname_np(pthread_self(), "spool");
    {
      Storage storage(where);
      shared->serve(storage, report);
    }
    const std::lock_guard lock(shared->mutex);
    shared->stopped = true;
    shared->changed.notify_all();
  });
  run(Sync::kNotNeeded, &outbox::apply_new_limits);
}

DiskThread::~DiskThread() {
  if (thread_.joinable() && !close()(kLongestStop)) {
    log::error("the spool's disk does not answer; stopping without its last commit");
  }
}

std::function<bool(Duration)> DiskThread::close() {
  {
    const std::lock_guard lock(shared_->mutex);
    shared_->stopping = true;
  }
  shared_->changed.notify_all();
  thread_.detach();
  return [shared = shared_](Duration limit) {
    std::unique_lock lock(shared->mutex);
    return shared->changed.wait_for(lock, limit, [&shared] { return shared->stopped; });
  };
}

void DiskThread::run(Sync sync, Work work, Done done) {
  callbacks_.push_back(std::move(done));
  {
    const std::lock_guard lock(shared_->mutex);
    shared_->queue.emplace_back(sync, std::move(work));
  }
  shared_->changed.notify_all();
}

void DiskThread::reconfigure(Options options) {
  {
    const std::lock_guard lock(shared_->mutex);
    shared_->options = std::make_shared<const Options>(std::move(options));
  }
  run(Sync::kNotNeeded, &outbox::apply_new_limits);
}

void DiskThread::committed(std::size_t count, Figures figures) {
  const bool durable = figures.status.durable;
  // A callback may destroy us.
  const std::shared_ptr<Shared> shared = shared_;
  listener_.on_commit(std::move(figures));
  for (; count > 0 && !shared->stopping; --count) {
    const Done done = std::move(callbacks_.front());
    callbacks_.pop_front();
    if (done) done(durable);
  }
  if (!shared->stopping) listener_.on_callbacks_done();
}

}  // namespace holdfast::spool
