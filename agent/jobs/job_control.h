// saltutil's functions that list and signal jobs, over Salt's own files in `cachedir`, so that they
// cover Python's jobs, salt-call's and those of an earlier daemon alike.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"

namespace holdfast::jobs {

// The published load and `pid` of a job that is running.
[[nodiscard]] std::optional<Value> find_running(const std::string& cachedir, std::string_view jid);

// Whether Salt has put the job aside until another state run ends.
[[nodiscard]] bool is_in_state_queue(const std::string& cachedir, std::string_view jid);

// What the daemon knows that the files may not say: jobs that wait, and those whose file is not
// written yet or could not be. Entries are as in the files; a job that waits has `queued`.
// Gives all that run for an empty jid, else the one with that jid.
using OwnJobs = std::function<Value::List(std::string_view jid)>;

// The answer to a job whose plan is kJobControl.
[[nodiscard]] Value control_jobs(const Value& load, const std::string& cachedir,
                                 const OwnJobs& own_jobs);

}  // namespace holdfast::jobs
