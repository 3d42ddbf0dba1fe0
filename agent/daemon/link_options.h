#pragma once

#include <vector>

#include "agent/config/config.h"
#include "agent/link/options.h"

namespace holdfast {

// `groups` are the config's own, or those that a master function has named.
[[nodiscard]] link::Options link_options(const config::Config& config,
                                         const std::vector<config::Group>& groups);

}  // namespace holdfast
