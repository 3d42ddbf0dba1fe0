#include "agent/jobs/native/runner/output.h"

#include <utf8.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace holdfast::jobs {
namespace {

// Python replaces the longest prefix that could have begun a valid sequence, where
// utf8::replace_invalid would take all continuation bytes with it.
size_t invalid_length(std::string_view text) {
  for (size_t length = std::min<size_t>(text.size(), 3); length > 1; --length) {
    const std::string completed = std::string(text.substr(0, length)) + "\x80\x80";
    if (utf8::find_invalid(completed.begin(), completed.end()) != completed.begin()) return length;
  }
  return 1;
}

std::string replace_invalid(std::string bytes) {
  if (is_decodable(bytes)) return bytes;
  std::string mended;
  for (std::string_view rest = bytes;; rest.remove_prefix(invalid_length(rest))) {
    const std::string_view valid(rest.begin(), utf8::find_invalid(rest.begin(), rest.end()));
    mended += valid;
    rest.remove_prefix(valid.size());
    if (rest.empty()) return mended;
    mended += "\uFFFD";
  }
}

constexpr auto kWhiteSpace = std::to_array<std::string_view>(
    {"\n",     " ",      "\t",     "\r",     "\v",     "\f",     "\x1c",   "\x1d",
     "\x1e",   "\x1f",   "\u0085", "\u00A0", "\u1680", "\u2000", "\u2001", "\u2002",
     "\u2003", "\u2004", "\u2005", "\u2006", "\u2007", "\u2008", "\u2009", "\u200A",
     "\u2028", "\u2029", "\u202F", "\u205F", "\u3000"});

}  // namespace

bool is_decodable(const std::string& output) {
  return utf8::is_valid(output.begin(), output.end());
}

std::string as_salt_text(std::string output) {
  std::string text = replace_invalid(std::move(output));
  while (true) {
    const auto* space = std::ranges::find_if(
        kWhiteSpace, [&text](std::string_view candidate) { return text.ends_with(candidate); });
    if (space == kWhiteSpace.end()) return text;
    text.resize(text.size() - space->size());
  }
}

}  // namespace holdfast::jobs
