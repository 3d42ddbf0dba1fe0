#include "agent/jobs/match/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <cctype>
#include <memory>
#include <optional>

#include "base/text.h"

namespace holdfast::match {
namespace {

constexpr uint32_t kMaxRegexSteps = 100'000;
constexpr uint32_t kMaxRegexHeapKib = 4096;

// Takes one character off the front. In UTF-8, byte order is the order of code points.
std::string_view take_character(std::string_view& text) {
  const std::string_view character =
      text.substr(0, std::max<size_t>(1, utf8_sequence_length(text)));
  text.remove_prefix(character.size());
  return character;
}

bool set_contains(std::string_view members, std::string_view character) {
  while (!members.empty()) {
    const std::string_view low = take_character(members);
    std::string_view high = low;
    if (members.size() > 1 && members.front() == '-') {
      members.remove_prefix(1);
      high = take_character(members);
    }
    if (low <= character && character <= high) return true;
  }
  return false;
}

// Python drops a range that runs backwards, and only then looks for the `!`.
std::string_view without_leading_empty_ranges(std::string_view members) {
  while (!members.empty()) {
    std::string_view rest = members;
    const std::string_view low = take_character(rest);
    if (rest.size() < 2 || take_character(rest) != "-" || low <= take_character(rest)) break;
    members = rest;
  }
  return members;
}

// Takes one element other than `*` off the pattern, and says whether the character fits it.
bool take_element(std::string_view& pattern, std::string_view character) {
  if (pattern.front() == '[') {
    // A bracket in first place is a member, and a set that is never closed is plain text.
    const size_t close = pattern.find(']', pattern.starts_with("[!") ? 3 : 2);
    if (close != std::string_view::npos) {
      std::string_view members = pattern.substr(1, close - 1);
      pattern.remove_prefix(close + 1);
      if (!members.starts_with('!')) members = without_leading_empty_ranges(members);
      const bool negated = members.starts_with('!');
      return set_contains(members.substr(negated ? 1 : 0), character) != negated;
    }
  }
  const std::string_view element = take_character(pattern);
  return element == "?" || element == character;
}

bool is_common_group(std::string_view rest) {
  return rest.starts_with("(?:") || rest.starts_with("(?=") || rest.starts_with("(?!");
}

// Errs on the side of "no": it does not even know whether it is inside a set.
bool means_the_same_in_python(std::string_view pattern, bool ascii_text) {
  if (pattern.starts_with("(?i)") && ascii_text && is_ascii(pattern)) pattern.remove_prefix(4);
  for (; !pattern.empty(); pattern.remove_prefix(1)) {
    const char first = pattern[0];
    const char next = pattern.size() > 1 ? pattern[1] : '\0';
    if (first == '\\') {
      const bool plain = std::isalnum(static_cast<unsigned char>(next)) == 0;
      const bool common = std::string_view("dDwWsSb").find(next) != std::string_view::npos;
      if (next == '\0' || (!plain && !(common && ascii_text))) return false;
      pattern.remove_prefix(1);
      continue;
    }
    const bool quantifier = std::string_view("*+?}").find(first) != std::string_view::npos;
    const bool odd_group =
        first == '(' && (next == '*' || next == '?') && !is_common_group(pattern);
    const bool posix_class = first == '[' && (next == ':' || next == '.' || next == '=');
    const bool odd_count = first == '{' && std::isdigit(static_cast<unsigned char>(next)) == 0;
    const bool spaced_count = first == ',' && next == ' ';
    if ((quantifier && next == '+') || odd_group || posix_class || odd_count || spaced_count) {
      return false;
    }
  }
  return true;
}

PCRE2_SPTR code_units(std::string_view text) {
  return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
}

template <typename T>
std::unique_ptr<T, void (*)(T*)> owned(T* pointer, void (*release)(T*)) {
  return {pointer, release};
}

}  // namespace

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

bool glob_matches(std::string_view pattern, std::string_view text) {
  // Only the last star ever needs to take more, which keeps the work polynomial.
  std::optional<std::string_view> after_star;
  std::string_view star_text;
  while (!text.empty()) {
    if (pattern.starts_with('*')) {
      pattern.remove_prefix(1);
      after_star = pattern;
      star_text = text;
    } else if (pattern.empty() || !take_element(pattern, take_character(text))) {
      if (!after_star) return false;
      take_character(star_text);
      pattern = *after_star;
      text = star_text;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

Answer regex_matches(std::string_view pattern, std::string_view text) {
  // To Python alone, these four are white space.
  const bool plain = is_ascii(text) && text.find_first_of("\x1c\x1d\x1e\x1f") == std::string::npos;
  if (!means_the_same_in_python(pattern, plain)) return Answer::kUnknown;
  int error = 0;
  PCRE2_SIZE offset = 0;
  const auto code = owned(pcre2_compile(code_units(pattern), pattern.size(),
                                        PCRE2_ANCHORED | PCRE2_UTF, &error, &offset, nullptr),
                          pcre2_code_free);
  const auto data = owned(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const auto limits = owned(pcre2_match_context_create(nullptr), pcre2_match_context_free);
  if (!code || !data || !limits) return Answer::kUnknown;
  pcre2_set_match_limit(limits.get(), kMaxRegexSteps);
  pcre2_set_heap_limit(limits.get(), kMaxRegexHeapKib);
  const int found =
      pcre2_match(code.get(), code_units(text), text.size(), 0, 0, data.get(), limits.get());
  if (found >= 0) return Answer::kYes;
  return found == PCRE2_ERROR_NOMATCH ? Answer::kNo : Answer::kUnknown;
}

}  // namespace holdfast::match
