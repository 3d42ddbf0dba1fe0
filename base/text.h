// Strings hold bytes throughout; nothing here assumes that they are valid UTF-8.
#pragma once

#include <cerrno>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace holdfast {

namespace detail {
inline void append(std::string& out, std::string_view text) { out += text; }
inline void append(std::string& out, char character) { out += character; }
void append(std::string& out, double number);
template <std::integral Integer>
void append(std::string& out, Integer number) {
  out += std::to_string(number);
}
}  // namespace detail

// Joins text and numbers: cat("port ", 4506).
template <typename... Parts>
[[nodiscard]] std::string cat(const Parts&... parts) {
  std::string out;
  (detail::append(out, parts), ...);
  return out;
}

[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string to_lower(std::string_view text);
// Splits at any of the separators, and keeps empty pieces.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text,
                                                  std::string_view separators);
[[nodiscard]] std::string join(const std::vector<std::string>& pieces, std::string_view separator);
// The whole text as a decimal integer.
[[nodiscard]] std::optional<int64_t> parse_integer(std::string_view text);
[[nodiscard]] std::string to_hex(std::string_view bytes);

// The length of the well-formed UTF-8 sequence that starts the text, or 0.
[[nodiscard]] size_t utf8_sequence_length(std::string_view text);
[[nodiscard]] bool is_utf8(std::string_view text);

// One line that is safe for a log or a terminal: control characters and stray bytes become
// escapes, and what lies past `max_bytes` becomes "...".
[[nodiscard]] std::string printable(std::string_view text, size_t max_bytes = 200);

}  // namespace holdfast
