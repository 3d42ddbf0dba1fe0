// The JSON half of output.h.
#include <nlohmann/json.hpp>

#include "agent/cli/output.h"

namespace holdfast::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kMaxJsonDepth = 64;

Json to_json(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::kNil:
      return nullptr;
    case Value::Kind::kBool:
      return value.truthy();
    case Value::Kind::kInteger:
      return value.as_int().value_or(0);
    case Value::Kind::kHugeInteger:
      return value.as_uint().value_or(0);
    case Value::Kind::kReal:
      return value.as_double().value_or(0);
    case Value::Kind::kText:
    case Value::Kind::kBytes:
      return value.text();
    case Value::Kind::kList: {
      Json list = Json::array();
      for (const Value& item : value.items()) list.push_back(to_json(item));
      return list;
    }
    case Value::Kind::kMap: {
      Json map = Json::object();
      for (const auto& [key, item] : value.entries()) {
        map[key.as_string() != nullptr ? *key.as_string() : key.describe()] = to_json(item);
      }
      return map;
    }
    case Value::Kind::kExtension:
      break;
  }
  return value.describe();
}

Value from_json(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_unsigned()) return json.get<std::uint64_t>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  if (json.is_array()) {
    Value list = Value::list();
    for (const Json& item : json) list.push(from_json(item));
    return list;
  }
  if (!json.is_object()) return {};
  Value::Map entries;
  for (auto item = json.begin(); item != json.end(); ++item) {
    entries.emplace_back(item.key(), from_json(item.value()));
  }
  return entries;
}

}  // namespace

std::string format_json(const Value& value, bool one_line) {
  return to_json(value).dump(one_line ? -1 : 2, ' ', false, Json::error_handler_t::replace);
}

Result<Value> parse_json(std::string_view text) {
  bool too_deep = false;
  const auto keep = [&too_deep](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
    too_deep = too_deep || depth > kMaxJsonDepth;
    return !too_deep;
  };
  try {
    const Json json = Json::parse(text, keep);
    if (too_deep) return fail("the JSON nests deeper than ", kMaxJsonDepth);
    return from_json(json);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    return fail("not valid JSON: ", printable(cause.substr(cause.find("] ") + 2)));
  }
}

}  // namespace holdfast::cli
