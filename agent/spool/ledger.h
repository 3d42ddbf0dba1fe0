// The rules by which a job starts at most once. Each runs inside a transaction of Storage.
#pragma once

#include <string>
#include <vector>

#include "agent/spool/storage.h"
#include "agent/spool/types.h"

namespace holdfast::spool::ledger {

[[nodiscard]] Admission accept(Storage& storage, const Job& job);
void set_state(Storage& storage, const JobKey& key, JobState state, const Value& process = {});
// For kDeferred and kExpired. False if the job has ended otherwise.
bool end_unrun(Storage& storage, const Options& options, const JobKey& key, JobState state);
// Ends the job and puts its result in the outbox for each of `destinations`, unless it has ended.
void finish(Storage& storage, const Options& options, const JobResult& result,
            const std::vector<Destination>& destinations);
[[nodiscard]] std::vector<UnfinishedJob> unfinished(Storage& storage);

// False if this uid was taken in during the last day.
[[nodiscard]] bool take_in(Storage& storage, const std::string& uid);

void forget_old_jobs(Storage& storage);

}  // namespace holdfast::spool::ledger
