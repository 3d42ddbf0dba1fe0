// How a command reaches the running daemon.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "agent/cli/command.h"
#include "base/result.h"
#include "base/time.h"
#include "base/value.h"

namespace holdfast::cli {

// Works while the config is broken, too.
[[nodiscard]] Result<Value> ask_daemon(const Arguments& arguments, std::string_view command,
                                       Value request = {}, Duration limit = 30s);

// For --watch: asks over and over. A terminal is redrawn; otherwise an answer is printed when its
// essence has changed.
[[noreturn]] void watch_daemon(const Arguments& arguments, std::string_view command,
                               const std::function<Value(const Value&)>& essence_of,
                               const std::function<std::string(const Value&)>& format);

// Reports the error of ask_daemon, and returns kExitNoDaemon or kExitFailed.
int fail_to_ask(const Arguments& arguments, const Error& error);

}  // namespace holdfast::cli
