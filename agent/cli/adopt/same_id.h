// Whether the master will see the same minion after the switch.
#pragma once

#include "agent/config/config.h"
#include "base/result.h"

namespace holdfast::adopt {

// Fails, saying what to do, if Salt finds another id in this config than holdfast does. It blocks.
[[nodiscard]] Result<> check_same_id(const config::Config& config);

}  // namespace holdfast::adopt
