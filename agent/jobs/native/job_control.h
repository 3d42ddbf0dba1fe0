// saltutil's functions that list and signal jobs, over Salt's own files in `cachedir`, so that they
// cover Python's jobs, salt-call's and those of an earlier daemon alike.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/jobs/job.h"
#include "base/value.h"

namespace holdfast::jobs {

// The jids of those that may be running.
[[nodiscard]] std::vector<std::string> list_running(const std::string& cachedir);
// The published load and `pid` of a job that is running.
[[nodiscard]] std::optional<Value> find_running(const std::string& cachedir, std::string_view jid);

// Whether Salt has put the job aside until another state run ends.
[[nodiscard]] bool is_in_state_queue(const std::string& cachedir, std::string_view jid);

// What the daemon knows that the files may not say.
struct KnownJobs {
  // As in the files: those that wait, which have `queued`, and those whose file is not written yet
  // or could not be.
  Value::List jobs;
};

// The one job that the call is about; empty if it is about all; nothing if it can be about none.
[[nodiscard]] std::optional<std::string_view> jid_in_question(const Job& job);
// The same, but only for a call that ends jobs.
[[nodiscard]] std::optional<std::string> jid_to_cancel(const Job& job);

// Adds to the answer of such a call, ours or Salt's, the jids that it has ended unrun.
void add_cancelled(Value& answer, const std::vector<std::string>& jids);

// The answer to one of those functions. It blocks.
[[nodiscard]] Value control_jobs(const Job& job, const std::string& cachedir,
                                 const KnownJobs& known);

}  // namespace holdfast::jobs
