// Reads a config file as whichever editor saved it.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>

#include "agent/config/findings.h"

namespace holdfast::config {

inline constexpr std::size_t kMaxFileBytes = std::size_t{8} << 20U;

// Who reads a file that is not UTF-8: nobody, or the YAML library, which knows UTF-16.
enum class Decoding { kNone, kByParser };

// The file's text with no byte order mark and every line ending in \n, or its bytes as they are if
// they are the parser's to decode.
std::optional<std::string> read_text_file(const std::filesystem::path& path, Findings& findings,
                                          Decoding decoding = Decoding::kNone);

std::string_view without_byte_order_mark(std::string_view text);
bool starts_with_byte_order_mark(const std::filesystem::path& path);

// Why a line that was pasted from a web page or a chat does not parse, or nothing.
std::string_view pasting_hint(std::string_view line);

}  // namespace holdfast::config
