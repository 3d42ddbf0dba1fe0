// How `holdfast guard` talks to the watcher. Both calls block, and outlast a restart of the watcher
// or of the daemon.
#pragma once

#include "agent/trial/guard/protocol.h"
#include "base/result.h"
#include "base/value.h"

namespace holdfast::guard {

// Fills in a timeout of 0. The change may begin if the answer's `state` is "changing".
[[nodiscard]] Result<Value> begin(const Places& places, Request& request);
[[nodiscard]] Result<Value> finish(const Places& places, const Request& request, Ending ending);

}  // namespace holdfast::guard
