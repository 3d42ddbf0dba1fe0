// How far a job has come, as its process shows it.
//
// The process keeps a file in memory open, named kProgressName, with one MessagePack map at its
// start. That needs no disk and no daemon, and ends with the job. A native command writes
// `output_bytes`. A state run writes `function`, `id`, `sls`, `number`, `total`, and `since` in
// seconds of the monotonic clock. Any Python job may add `transfer`, with `bytes` and
// `total_bytes`, and `waits_for_master`.
#pragma once

#include <sys/types.h>

#include "base/value.h"

namespace holdfast::jobs {

// That map, with `seconds` in place of `since`; nil if there is none. It reads only /proc.
[[nodiscard]] Value read_progress(pid_t pid);

}  // namespace holdfast::jobs
