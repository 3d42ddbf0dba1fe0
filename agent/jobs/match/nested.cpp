#include "agent/jobs/match/nested.h"

#include <optional>
#include <string>
#include <vector>

#include "agent/jobs/match/lookup.h"
#include "agent/jobs/match/pattern.h"
#include "base/text.h"

namespace holdfast::match {
namespace {

// Salt's search tries every split at every level. These keep it off the loop when that explodes.
constexpr int kMaxComparisons = 50'000;
constexpr int kMaxSearchDepth = 32;

// Python's str(), where it is simple.
std::optional<std::string> python_text(const Value& value) {
  if (value.kind() == Value::Kind::kText) return std::string(value.text());
  if (value.is_nil()) return "None";
  if (const auto flag = value.as_bool()) return *flag ? "True" : "False";
  if (const auto number = value.as_int()) return cat(*number);
  if (const auto number = value.as_uint()) return cat(*number);
  return std::nullopt;
}

class NestedSearch {
 public:
  explicit NestedSearch(Comparison comparison) : comparison_(comparison) {}

  // Any delimiter can be the one between the path and the pattern. The last is tried first.
  Answer at_any_split(const Value& data, std::string_view expression, std::string_view delimiter,
                      int depth) {
    std::vector<size_t> splits;
    for (size_t at = expression.find(delimiter); at != std::string_view::npos;
         at = expression.find(delimiter, at + delimiter.size())) {
      splits.push_back(at);
    }
    Answer result = Answer::kNo;
    for (; !splits.empty() && result != Answer::kYes; splits.pop_back()) {
      if (--budget_ < 0) return Answer::kUnknown;
      const std::string_view path = expression.substr(0, splits.back());
      if (path == "*") {
        result |= in_value(data, expression, depth);
        continue;
      }
      const Found found = look_up(data, path, delimiter);
      const std::string_view pattern = expression.substr(splits.back() + delimiter.size());
      result |= found.value != nullptr ? in_value(*found.value, pattern, depth) : found.answer;
    }
    return result;
  }

 private:
  Answer in_value(const Value& value, std::string_view pattern, int depth) {
    if (value.is_map()) {
      return value.entries().empty() ? Answer::kNo : in_map(value, pattern, depth + 1);
    }
    if (!value.is_list()) return compare(value, pattern);
    Answer result = Answer::kNo;
    for (const Value& member : value.items()) {
      if (member.is_map()) result |= in_map(member, pattern, depth + 1);
      if ((result |= compare(member, pattern)) == Answer::kYes) break;
    }
    return result;
  }

  Answer in_map(const Value& map, std::string_view pattern, int depth) {
    if (depth > kMaxSearchDepth || --budget_ < 0) return Answer::kUnknown;
    const bool any_key = pattern.starts_with("*:");
    if (any_key) pattern.remove_prefix(2);
    if (pattern == "*" || map.find(pattern) != nullptr) return Answer::kYes;
    Answer result = at_any_split(map, pattern, ":", depth);
    for (const auto& [key, value] : map.entries()) {
      if (result == Answer::kYes) return result;
      // Releases of Salt differ on whether a pattern is tried on keys.
      if (compare(key, pattern) != Answer::kNo) result |= Answer::kUnknown;
      if (!any_key) continue;
      if (value.is_map()) {
        result |= in_map(value, pattern, depth + 1);
      } else if (value.is_list()) {
        for (const Value& item : value.items()) result |= compare(item, pattern);
      } else {
        result |= compare(value, pattern);
      }
    }
    return result;
  }

  Answer compare(const Value& value, std::string_view pattern) {
    budget_ -= comparison_ == Comparison::kRegex ? 50 : 1;
    if (budget_ < 0 || !is_ascii(pattern)) return Answer::kUnknown;
    const std::optional<std::string> text = python_text(value);
    if (!text) return compare_unprinted(value, pattern);
    // Python folds the case of all of Unicode.
    if (!is_ascii(*text)) return Answer::kUnknown;
    const std::string subject = to_lower(*text);
    const std::string folded = to_lower(pattern);
    if (comparison_ == Comparison::kRegex) return regex_matches(folded, subject);
    return answer(comparison_ == Comparison::kExact ? folded == subject
                                                    : glob_matches(folded, subject));
  }

  // Salt compares with the printed form of a list or map, which no plain word can equal.
  [[nodiscard]] Answer compare_unprinted(const Value& value, std::string_view pattern) const {
    const bool container = value.is_map() || value.is_list();
    const bool word = pattern.find_first_of("*?[{(") == std::string_view::npos;
    return container && word && comparison_ != Comparison::kRegex ? Answer::kNo : Answer::kUnknown;
  }

  Comparison comparison_;
  int budget_ = kMaxComparisons;
};

}  // namespace

Answer nested_matches(const Value& data, std::string_view expression, std::string_view delimiter,
                      Comparison comparison) {
  if (delimiter.empty()) return Answer::kUnknown;
  return NestedSearch(comparison).at_any_split(data, expression, delimiter, 0);
}

}  // namespace holdfast::match
