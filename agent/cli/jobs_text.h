// Jobs, for people.
#pragma once

#include <string>

#include "base/value.h"

namespace holdfast::cli {

// The table of `holdfast jobs`, from the daemon's answer.
[[nodiscard]] std::string format_jobs(const Value& answer, bool with_ended);

// One of `jobs.longest` in the status, as a line.
[[nodiscard]] std::string describe_long_job(const Value& job);

}  // namespace holdfast::cli
