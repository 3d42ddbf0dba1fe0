// Reading words and numbers out of text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace holdfast::config {

// `words` are separated by spaces.
bool is_one_of(std::string_view text, std::string_view words);

// "a b c" as "a, b or c".
std::string list_in_words(std::string_view words);

// The whole text as digits in `base`, with no sign.
std::optional<std::int64_t> parse_digits(std::string_view text, int base);

// The whole text as a finite number.
std::optional<double> parse_number(std::string_view text);

// The one of `known` that `word` most looks like a slip for, or nothing.
std::string_view closest(std::string_view word, const std::vector<std::string_view>& known);

}  // namespace holdfast::config
