#pragma once

#include "agent/trial/guard/protocol.h"
#include "base/file.h"
#include "base/result.h"

namespace holdfast::guard {

// Held by the watcher for as long as it runs. The error's code is EWOULDBLOCK while another has it.
[[nodiscard]] Result<UniqueFd> lock_store(const Places& places);

// Watches guards until none has been open for a moment. Returns at once if another process does.
// `after_undo` is a shell command that follows each guard's own, or empty.
[[nodiscard]] Result<> watch(const Places& places, const std::string& after_undo = {});

}  // namespace holdfast::guard
