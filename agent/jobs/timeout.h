// How long a job may run. The worker's deadline.py has the same rule, for the jobs that it starts
// while the daemon may be away.
#pragma once

#include "agent/jobs/job.h"
#include "base/result.h"
#include "base/time.h"

namespace holdfast::jobs {

// By its metadata, else by `timeouts` of the Options. Zero is no deadline.
[[nodiscard]] Result<Duration> timeout_of(const Job& job, const Value& timeouts);

}  // namespace holdfast::jobs
