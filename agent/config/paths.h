// Where things are, by the rules that salt-call follows too.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "agent/config/config.h"

namespace holdfast::config {

// Salt leaves alone a path that already starts with root_dir.
std::filesystem::path under_root(const Config& config, const std::string& path);

Paths resolve_paths(const Config& config, const std::filesystem::path& directory,
                    std::string_view id);

// Absolute, with no dots and no slash at the end.
std::filesystem::path tidy_path(const std::filesystem::path& path);

}  // namespace holdfast::config
