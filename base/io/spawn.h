// Private to base/io.
#pragma once

#include "base/io/process.h"

namespace holdfast::io::detail {

// Returns once the child runs the program. The caller must reap it.
[[nodiscard]] Result<pid_t> spawn(const ProcessOptions& options);

}  // namespace holdfast::io::detail
