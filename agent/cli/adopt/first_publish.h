// A round trip shows that requests work, and only a publish that jobs can arrive.
#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "base/value.h"

namespace holdfast::adopt {

// From the daemon's status: nothing while it has seen no publish, and a failure if it has dropped
// all that one of its masters has sent.
[[nodiscard]] std::optional<Result<>> judge_first_publish(const Value& status);

}  // namespace holdfast::adopt
