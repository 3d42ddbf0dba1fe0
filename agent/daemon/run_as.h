#pragma once

#include "agent/config/config.h"
#include "base/result.h"

namespace holdfast {

// Applies `umask` and `user` to this process, for good. As salt-minion does, it first gives the
// user the minion's directories.
// `pid_file` is that file's descriptor, or -1.
[[nodiscard]] Result<> run_as_configured(const config::Config& config, int pid_file);

}  // namespace holdfast
