// The one builder of the returns by which holdfast says that a job has failed.
#pragma once

#include <string_view>

#include "base/value.h"

namespace holdfast::spool {

// `job` is its published load, or a return of it.
[[nodiscard]] Value failure_of(const Value& job, Value arguments, std::string_view message);

}  // namespace holdfast::spool
