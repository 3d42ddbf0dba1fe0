// Reading published jobs and writing their returns.
#pragma once

#include <string>
#include <string_view>

#include "base/value.h"

namespace holdfast::jobs {

// Whether it has what every job needs, and a jid that is safe in a file name and an event tag.
[[nodiscard]] bool is_job(const Value& load);

// For log lines: "cmd.run (job 2026...)". Never the arguments, which may be secret.
[[nodiscard]] std::string describe_job(const Value& load);

// test.ping and saltutil.find_job ask about this moment. They never wait behind other jobs, and a
// late answer is worth nothing, so they stay out of the spool.
[[nodiscard]] bool is_probe(const Value& load);

// A `_return` load, less `return`, `retcode` and `success`.
[[nodiscard]] Value return_header(const Value& load);
[[nodiscard]] Value successful_return(const Value& load, Value answer);
[[nodiscard]] Value failed_return(const Value& load, std::string_view message);

// The data of `salt/job/<jid>/start/<id>`.
[[nodiscard]] Value start_event_data(const Value& load, std::string_view id);

}  // namespace holdfast::jobs
