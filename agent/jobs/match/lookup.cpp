#include "agent/jobs/match/lookup.h"

#include <algorithm>
#include <optional>

#include "agent/jobs/match/pattern.h"
#include "base/text.h"

namespace holdfast::match {
namespace {

constexpr Found kCannotTell{Answer::kUnknown};

Found found_if(const Value* value) { return {answer(value != nullptr), value}; }

// Only the spelling on which Python's int() and YAML agree.
std::optional<int64_t> plain_integer(std::string_view text) {
  const std::optional<int64_t> number = parse_integer(text);
  return number && cat(*number) == text ? number : std::nullopt;
}

Found at_integer_key(const Value& map, int64_t number) {
  Found found;
  for (const auto& [key, value] : map.entries()) {
    // In Python, True == 1 == 1.0.
    if (key.as_bool() || key.kind() == Value::Kind::kReal) return kCannotTell;
    if (key.as_int() == number) found = found_if(&value);
  }
  return found;
}

bool yaml_may_respell(std::string_view key) {
  for (const std::string_view mark : {"\u0085", "\u2028", "\u2029", "\uFEFF"}) {
    if (key.find(mark) != std::string_view::npos) return true;
  }
  return !key.empty() && (std::string_view("\"'!&|>-").find(key.front()) != std::string::npos ||
                          trim(key) != key || key.find_first_of("#\n\r") != std::string::npos);
}

// Salt tries a missing key again as YAML, so that `ports:80` finds the integer 80.
Found step_into_map(const Value& map, std::string_view key) {
  if (const Value* value = map.find(key)) return found_if(value);
  if (const auto number = plain_integer(key)) return at_integer_key(map, *number);
  const bool text_keys =
      std::ranges::all_of(map.entries(), [](const auto& entry) { return entry.first.is_string(); });
  return text_keys && !yaml_may_respell(key) ? Found{} : kCannotTell;
}

// The maps inside a list are searched first, also for a number.
Found step_into_list(const Value::List& list, std::string_view key) {
  const std::optional<int64_t> number = plain_integer(key);
  const bool int_may_take_it =
      !is_ascii(key) || key.find_first_not_of("0123456789+-_ \t\n\v\f\r") == std::string::npos;
  if (!number && !key.empty() && int_may_take_it) return kCannotTell;
  for (const Value& item : list) {
    const Found found = number ? at_integer_key(item, *number) : found_if(item.find(key));
    if (found.answer != Answer::kNo) return found;
  }
  const auto size = static_cast<int64_t>(list.size());
  if (!number || *number >= size || *number < -size) return {};
  return found_if(&list[static_cast<size_t>(*number < 0 ? *number + size : *number)]);
}

Found step_into(const Value& data, std::string_view key) {
  if (data.is_map()) return step_into_map(data, key);
  return data.is_list() ? step_into_list(data.items(), key) : Found{};
}

}  // namespace

Found look_up(const Value& data, std::string_view path, std::string_view delimiter) {
  if (delimiter.empty()) return kCannotTell;
  const Value* at = &data;
  while (true) {
    const size_t end = path.find(delimiter);
    const Found found = step_into(*at, path.substr(0, end));
    if (found.answer != Answer::kYes || end == std::string_view::npos) return found;
    at = found.value;
    path.remove_prefix(end + delimiter.size());
  }
}

}  // namespace holdfast::match
