// One model for every way to name masters: groups, hot/hot across and failover inside.
#pragma once

#include <string>
#include <vector>

#include "agent/config/config.h"
#include "agent/config/findings.h"
#include "agent/config/node.h"
#include "agent/config/option.h"

namespace holdfast::config {

// The groups that `master_type` and its companions make of `names`.
std::vector<Group> groups_of_masters(const Config& config, const std::vector<std::string>& names,
                                     Findings& findings);

// From `[[group]]` in `toml` if it is there, else from `master`.
std::vector<Group> read_groups(const Config& config, const Node& toml, Findings& findings);

// The keys of a `[[group]]`.
const Options& group_options();

}  // namespace holdfast::config
