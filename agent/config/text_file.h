// Reads a config file as whichever editor saved it.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>

#include "agent/config/findings.h"

namespace holdfast::config {

inline constexpr std::size_t kMaxFileBytes = std::size_t{8} << 20U;

// The file's text with no byte order mark, UTF-16 turned into UTF-8, and every line ending in \n.
std::optional<std::string> read_text_file(const std::filesystem::path& path, Findings& findings);

// Why a line that was pasted from a web page or a chat does not parse, or nothing.
std::string_view pasting_hint(std::string_view line);

}  // namespace holdfast::config
