#pragma once

#include <string>

#include "agent/config/config.h"
#include "agent/python/types.h"

namespace holdfast {

// `log_level` is the command line's, or empty.
[[nodiscard]] python::Options python_options(const config::Config& config,
                                             std::string log_level = "");

}  // namespace holdfast
