// Whether it will be the same minion after the switch, to the master and to salt-call.
#pragma once

#include "agent/config/config.h"
#include "base/result.h"

namespace holdfast::adopt {

// Fails, saying what to do, if Salt finds another id in this config than holdfast does, or has
// other defaults for the keys, the cache, the sockets or the pid file. It blocks.
[[nodiscard]] Result<> check_same_minion(const config::Config& config);

}  // namespace holdfast::adopt
