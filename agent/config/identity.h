// The minion's id, found as Salt finds it, so that the master sees the same minion.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "agent/config/config.h"
#include "agent/config/findings.h"

namespace holdfast::config {

Identity find_identity(const Config& config, const std::filesystem::path& directory,
                       std::string_view id_in_use, Findings& findings);

// Salt keeps it under root_dir, whichever directory holds the config.
std::filesystem::path id_file(const Config& config);

// The first of `names` that could tell this machine from another, or nothing.
std::string first_distinct_name(const std::vector<std::string>& names);

}  // namespace holdfast::config
