// How a command reaches the running daemon.
#pragma once

#include <string_view>

#include "agent/cli/command.h"
#include "base/result.h"
#include "base/time.h"
#include "base/value.h"

namespace holdfast::cli {

// Works while the config is broken, too.
[[nodiscard]] Result<Value> ask_daemon(const Arguments& arguments, std::string_view command,
                                       Value request = {}, Duration limit = 30s);

// Reports the error of ask_daemon, and returns kExitNoDaemon or kExitFailed.
int fail_to_ask(const Arguments& arguments, const Error& error);

}  // namespace holdfast::cli
