#include "agent/config/findings.h"

#include "base/text.h"

namespace holdfast::config {
namespace {

constexpr std::size_t kMaxFindings = 100;
constexpr std::size_t kMaxFindingBytes = 2000;
constexpr std::size_t kMaxQuotedBytes = 100;

void add_finding(std::vector<std::string>& list, const Origin& origin, std::string_view key,
                 std::string_view text) {
  if (list.size() > kMaxFindings) return;
  if (list.size() == kMaxFindings) {
    list.emplace_back("and more like these");
    return;
  }
  std::string line = origin.file.empty() ? "" : origin.describe() + ": ";
  if (!key.empty()) line += printable(key, kMaxQuotedBytes) + ": ";
  list.push_back(printable(line.append(text), kMaxFindingBytes));
}

}  // namespace

std::string Origin::describe() const {
  if (file.empty()) return "default";
  return line > 0 ? file + ":" + std::to_string(line) : file;
}

void Findings::error(const Origin& origin, std::string_view key, std::string_view cause) {
  add_finding(errors_, origin, key, cause);
}

void Findings::warn(const Origin& origin, std::string_view key, std::string_view advice) {
  add_finding(warnings_, origin, key, advice);
}

void Findings::tolerate(const Findings& other, std::string_view outcome) {
  for (const std::string& error : other.errors_) warn({}, "", cat(error, "; ", outcome));
  for (const std::string& warning : other.warnings_) warn({}, "", warning);
}

std::string quote(std::string_view text) { return cat("'", printable(text, kMaxQuotedBytes), "'"); }

}  // namespace holdfast::config
