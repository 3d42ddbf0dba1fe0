#include "agent/config/text_file.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/file.h"

namespace holdfast::config {
namespace {

// Either parser takes a few hundred bytes for each before it hands over the first value.
constexpr std::ptrdiff_t kMaxPunctuation = 500'000;

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

bool is_punctuation(char c) {
  return std::string_view("[]{},.:=?&*!'\"").find(c) != std::string_view::npos;
}

std::string with_unix_lines(std::string_view text) {
  std::string lines;
  lines.reserve(text.size() + 1);
  bool after_return = false;
  for (const char c : text) {
    if (c != '\n' || !after_return) lines += c == '\r' ? '\n' : c;
    after_return = c == '\r';
  }
  if (!lines.empty() && lines.back() != '\n') lines += '\n';
  return lines;
}

std::optional<std::string> read_bytes(const std::filesystem::path& path, Findings& findings) {
  const auto refuse = [&](const std::string& cause) {
    findings.error({path}, "", cause);
    return std::nullopt;
  };
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (error) return refuse("cannot be read: " + error.message());
  // A link to /dev/null is a common way to switch a drop-in off.
  if (std::filesystem::canonical(path, error) == "/dev/null") return "";
  if (!std::filesystem::is_regular_file(status)) return refuse("is not a regular file");

  Result<std::string> bytes = read_file(path, kMaxFileBytes);
  if (bytes) return std::move(*bytes);
  if (bytes.error().code == EFBIG)
    return refuse(cat("is larger than ", kMaxFileBytes >> 20U, " MiB"));
  return refuse(system_error(bytes.error().code, "cannot be read").message);
}

}  // namespace

std::optional<std::string> read_text_file(const std::filesystem::path& path, Findings& findings,
                                          Decoding decoding) {
  std::optional<std::string> bytes = read_bytes(path, findings);
  if (!bytes) return std::nullopt;
  if (std::ranges::count_if(*bytes, is_punctuation) > kMaxPunctuation) {
    findings.error(
        {path}, "",
        cat("holds too many values: it has more than ", kMaxPunctuation, " punctuation marks"));
    return std::nullopt;
  }
  // Editing wide characters as bytes would damage them.
  if (bytes->find('\0') != std::string::npos && !is_utf8(*bytes)) {
    if (decoding == Decoding::kByParser) {
      findings.warn({path}, "", "is not UTF-8, so Salt's own tools refuse it; save it as UTF-8");
      return bytes;
    }
    findings.error({path}, "", "is not UTF-8; save it as UTF-8");
    return std::nullopt;
  }
  std::string_view content = without_byte_order_mark(*bytes);
  if (content.ends_with('\x1a')) content.remove_suffix(1);  // DOS's end-of-file mark.

  std::string text = with_unix_lines(content);
  const auto control = std::ranges::find_if(
      text, [](unsigned char c) { return (c < 0x20 && c != '\n' && c != '\t') || c == 0x7f; });
  if (control != text.end()) {
    const auto line = static_cast<int>(std::count(text.begin(), control, '\n')) + 1;
    findings.error({path, line}, "",
                   "holds the control character " + quote(std::string(1, *control)) +
                       "; save it as plain UTF-8 text");
    return std::nullopt;
  }
  return text;
}

std::string_view without_byte_order_mark(std::string_view text) {
  while (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return text;
}

bool starts_with_byte_order_mark(const std::filesystem::path& path) {
  return read_file(path, kMaxFileBytes).value_or("").starts_with(kByteOrderMark);
}

std::string_view pasting_hint(std::string_view line) {
  if (line.find("\xc2\xa0") != std::string_view::npos)
    return "a no-break space stands for a plain one";
  if (trim(line).starts_with("```")) return "remove the ``` lines";
  if (trim(line).starts_with("//")) return "a comment starts with #";
  return {};
}

}  // namespace holdfast::config
