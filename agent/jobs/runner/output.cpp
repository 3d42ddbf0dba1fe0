#include "agent/jobs/runner/output.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace holdfast::jobs {
namespace {

struct Sequence {
  size_t length;
  bool valid;
};

// An invalid sequence is as long as its longest prefix that could have begun a valid one.
Sequence first_sequence(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {1, true};
  if (lead < 0xC2 || lead > 0xF4) return {1, false};
  size_t length = 2;
  if (lead >= 0xE0) ++length;
  if (lead >= 0xF0) ++length;
  // The second byte's range rules out overlong forms, surrogates and what lies past U+10FFFF.
  unsigned low = 0x80;
  unsigned high = 0xBF;
  if (lead == 0xE0) low = 0xA0;
  if (lead == 0xF0) low = 0x90;
  if (lead == 0xED) high = 0x9F;
  if (lead == 0xF4) high = 0x8F;
  for (size_t at = 1; at < length; ++at) {
    if (at == text.size()) return {at, false};
    const auto byte = static_cast<unsigned char>(text[at]);
    if (byte < low || byte > high) return {at, false};
    low = 0x80;
    high = 0xBF;
  }
  return {length, true};
}

std::string replace_invalid(std::string bytes) {
  const std::string_view view = bytes;
  std::string mended;
  size_t copied = 0;
  for (size_t at = 0; at < view.size();) {
    const Sequence sequence = first_sequence(view.substr(at));
    if (!sequence.valid) {
      mended.append(view.substr(copied, at - copied)).append("\uFFFD");
      copied = at + sequence.length;
    }
    at += sequence.length;
  }
  if (copied == 0) return bytes;
  mended.append(view.substr(copied));
  return mended;
}

constexpr auto kWhiteSpace = std::to_array<std::string_view>(
    {"\n",     " ",      "\t",     "\r",     "\v",     "\f",     "\x1c",   "\x1d",
     "\x1e",   "\x1f",   "\u0085", "\u00A0", "\u1680", "\u2000", "\u2001", "\u2002",
     "\u2003", "\u2004", "\u2005", "\u2006", "\u2007", "\u2008", "\u2009", "\u200A",
     "\u2028", "\u2029", "\u202F", "\u205F", "\u3000"});

}  // namespace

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
