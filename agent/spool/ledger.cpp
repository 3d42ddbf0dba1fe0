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

}  // namespace

Admission accept(Storage& storage, const Job& job) {
  if (const std::optional<JobRecord> known = storage.find_job(job.key)) {
    return {.verdict = Admission::Verdict::kRepeat, .state = known->state};
  }
  const std::int64_t now = storage.now().unix_seconds;
  std::int64_t& complete_since = storage.summary().complete_since;
  // A ledger that was begun under a clock far ahead would refuse every re-delivery until that day.
  if (complete_since > now + kDaySeconds && !job.published) complete_since = now;
  if (job.published && !storage.durable()) {
    return {.reason = "the spool cannot record it: " + storage.problem()};
  }
  if (job.published && *job.published < complete_since) {
    return {.reason = "it is older than the ledger, so it may have run already"};
  }
  storage.put_job({.key = job.key,
                   .origin = job.origin,
                   .accepted_unix = job.published.value_or(now),
                   .load = job.load});
  return {.verdict = Admission::Verdict::kNew};
}

void set_state(Storage& storage, const JobKey& key, JobState state, const Value& process) {
  std::optional<JobRecord> job = storage.find_job(key);
  if (!job || has_ended(*job)) return;
  job->state = state;
  job->process = wire::pack(process);
  storage.put_job(*job);
}

void finish(Storage& storage, const Options& options, const JobResult& result,
            const std::vector<Destination>& destinations) {
  if (result.key) {
    const std::optional<JobRecord> known = storage.find_job(*result.key);
    if (known && has_ended(*known)) return;
    const Uptime memory = std::max<Uptime>(options.remember_jobs, kMinimumJobMemory);
    storage.put_job({.key = *result.key,
                     .state = result.lost ? JobState::kLost : JobState::kFinished,
                     .origin = result.to,
                     .accepted_unix = known ? known->accepted_unix : storage.now().unix_seconds,
                     .forget_at = storage.now().uptime + memory});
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
    jobs.push_back({std::move(job.key), std::move(job.origin), job.state,
                    job.load.value_or(Value()), unpack_or_nil(job.process)});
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
