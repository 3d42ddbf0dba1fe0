#include "agent/spool/ledger.h"

#include <algorithm>
#include <utility>

#include "agent/spool/message.h"
#include "agent/spool/outbox.h"
#include "agent/wire/msgpack.h"

namespace holdfast::spool::ledger {
namespace {

// A receipt need only outlast the file that its message was read from.
constexpr Uptime kReceiptLifetime = std::chrono::days(1);
constexpr std::int64_t kDaySeconds = 86400;

bool has_ended(const JobRecord& job) { return job.forget_at.has_value(); }

Value unpack_or_nil(const std::string& bytes) { return unpack_stored(bytes).value_or(Value()); }

Uptime forget_time(const Storage& storage, const Options& options) {
  return storage.now().uptime + std::max<Uptime>(options.remember_jobs, kMinimumJobMemory);
}

// The ledger's age by our own count, taken from the master's time, needs no clock of ours to be
// right. That count misses the time switched off, so after a reboot it gives only a latest date.
void date_start(LedgerStart& start, const MasterClock& clock) {
  const std::int64_t latest = std::chrono::floor<std::chrono::seconds>(
                                  clock.unix_time - (clock.uptime - start.no_later_than))
                                  .count();
  const bool exact =
      std::exchange(start.may_move_forward, false) && start.no_later_than > Uptime(0);
  start.unix_seconds = exact ? latest : std::min(start.unix_seconds, latest);
}

bool is_older_than_ledger(const Summary& summary, std::int64_t published,
                          const std::optional<MasterClock>& clock) {
  if (!clock) return published < summary.complete_since;
  return published < summary.start.unix_seconds ||
         clock->unix_time - std::chrono::seconds(published) >= kMinimumJobMemory;
}

// What the ledger keeps of a job's arrival, beside its process.
std::string pack_arrival(const Job& job) {
  if (job.terms.is_nil()) return "";
  const Value arrival = Value::map({{"terms", job.terms}, {"again", job.published.has_value()}});
  return wire::pack(Value::map({{"arrival", arrival}}));
}

// A master sends a backlog one job at a time, so a job that came again holds others back to its
// end.
bool may_be_followed(const std::optional<JobRecord>& job) {
  if (!job || job->state == JobState::kDeferred) return false;
  return has_ended(*job) || !unpack_or_nil(job->process)["arrival"]["again"].truthy();
}

}  // namespace

Admission accept(Storage& storage, const Job& job) {
  if (job.master_clock) date_start(storage.summary().start, *job.master_clock);
  const std::optional<JobRecord> known = storage.find_job(job.key);
  if (known && known->state != JobState::kDeferred) {
    return {.verdict = Admission::Verdict::kRepeat, .state = known->state};
  }
  const std::int64_t now = storage.now().unix_seconds;
  std::int64_t& complete_since = storage.summary().complete_since;
  // A ledger that was begun under a clock far ahead would refuse every re-delivery until that day.
  if (complete_since > now + kDaySeconds && !job.published) complete_since = now;
  if (job.published && !storage.durable()) {
    return {.reason = "the spool cannot record it: " + storage.problem()};
  }
  if (job.published && is_older_than_ledger(storage.summary(), *job.published, job.master_clock)) {
    return {.verdict = Admission::Verdict::kRefused,
            .reason = "it is older than the ledger, so it may have run already"};
  }
  for (const std::string& jid : job.after) {
    if (!may_be_followed(storage.find_jid(jid))) return {.verdict = Admission::Verdict::kBehind};
  }
  storage.put_job({.key = job.key,
                   .origin = job.origin,
                   .accepted_unix = job.published.value_or(now),
                   .load = job.load,
                   .process = pack_arrival(job)});
  return {.verdict = Admission::Verdict::kNew};
}

void set_state(Storage& storage, const JobKey& key, JobState state, const Value& process) {
  std::optional<JobRecord> job = storage.find_job(key);
  if (!job || has_ended(*job)) return;
  job->state = state;
  Value both = process;
  if (Value arrival = unpack_or_nil(job->process).take("arrival"); !arrival.is_nil()) {
    both.set("arrival", std::move(arrival));
  }
  job->process = wire::pack(both);
  storage.put_job(*job);
}

bool end_unrun(Storage& storage, const Options& options, const JobKey& key, JobState state) {
  std::optional<JobRecord> job = storage.find_job(key);
  if (!job || has_ended(*job)) return false;
  job->state = state;
  job->forget_at = forget_time(storage, options);
  job->load.reset();
  job->process = state == JobState::kDeferred ? wire::pack(Value()) : "";
  storage.put_job(*job);
  return true;
}

void finish(Storage& storage, const Options& options, const JobResult& result,
            const std::vector<Destination>& destinations) {
  if (result.key) {
    const std::optional<JobRecord> known = storage.find_job(*result.key);
    if (known && has_ended(*known) && known->process.empty()) return;
    storage.put_job({.key = *result.key,
                     .state = result.lost ? JobState::kLost : JobState::kFinished,
                     .origin = result.to,
                     .accepted_unix = known ? known->accepted_unix : storage.now().unix_seconds,
                     .forget_at = forget_time(storage, options)});
  } else if (!take_in(storage, result.uid)) {
    return;
  }
  if (result.load.is_nil()) return;
  outbox::add(storage, options,
              {.uid = result.uid, .kind = Kind::kResult, .chain = outbox::chain_of(result)},
              result.load, destinations);
}

std::vector<UnfinishedJob> unfinished(Storage& storage) {
  std::vector<UnfinishedJob> jobs;
  for (JobRecord& job : storage.unfinished_jobs()) {
    Value process = unpack_or_nil(job.process);
    Value terms = process.take("arrival").take("terms");
    jobs.push_back({std::move(job.key), std::move(job.origin), job.state,
                    job.load.value_or(Value()), std::move(process), std::move(terms)});
  }
  return jobs;
}

bool take_in(Storage& storage, const std::string& uid) {
  const JobKey receipt{.digest = uid};
  if (storage.find_job(receipt)) return false;
  storage.put_job({.key = receipt,
                   .state = JobState::kFinished,
                   .forget_at = storage.now().uptime + kReceiptLifetime});
  return true;
}

void forget_old_jobs(Storage& storage) {
  const std::optional<std::int64_t> newest = storage.forget_jobs();
  if (!newest) return;
  // Whatever the clock said then, those jobs are at least this old.
  const std::int64_t latest_possible = storage.now().unix_seconds - kMinimumJobMemory.count();
  std::int64_t& complete_since = storage.summary().complete_since;
  complete_since = std::max(complete_since, std::min(*newest, latest_possible) + 1);
}

}  // namespace holdfast::spool::ledger
