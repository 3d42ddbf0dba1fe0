#include "base/json.h"

#include <nlohmann/json.hpp>
#include <unordered_map>

namespace holdfast {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kMaxJsonDepth = 64;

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
      // Appended, because each look-up in an ordered object reads all of it.
      Json::object_t map;
      map.reserve(value.entries().size());
      for (const auto& [key, item] : value.entries()) {
        map.emplace_back(key.is_string() ? *key.as_string() : key.describe(), to_json(item));
      }
      return map;
    }
    case Value::Kind::kExtension:
      break;
  }
  return value.describe();
}

// Builds a Value from the parser's events. The library's own tree takes quadratic time for a large
// object, and its parser with a callback for a long list.
class JsonReader final : public nlohmann::json_sax<Json> {
 public:
  bool null() override { return add({}); }
  bool boolean(bool flag) override { return add(flag); }
  bool number_integer(number_integer_t number) override { return add(number); }
  bool number_unsigned(number_unsigned_t number) override { return add(number); }
  bool number_float(number_float_t number, const string_t& /*text*/) override {
    return add(number);
  }
  bool string(string_t& text) override { return add(std::move(text)); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Value::map()); }
  bool end_object() override { return close(); }
  bool start_array(std::size_t /*size*/) override { return open(Value::list()); }
  bool end_array() override { return close(); }

  // Of equal keys the first gives the place and the last the value, as in Python.
  bool key(string_t& name) override {
    Open& object = open_.back();
    Value::Map& entries = *object.value.as_map();
    const auto [known, is_new] = object.places.try_emplace(name, entries.size());
    if (is_new) entries.emplace_back(std::move(name), Value());
    object.place = known->second;
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    const std::string_view cause = error.what();
    result_ = fail("not valid JSON: ", printable(cause.substr(cause.find("] ") + 2)));
    return false;
  }

  Result<Value> take_result() { return std::move(result_); }

 private:
  struct Open {
    Value value;
    std::unordered_map<std::string, std::size_t> places{};
    std::size_t place = 0;  // Of the entry whose value comes next.
  };

  bool add(Value value) {
    if (open_.empty()) {
      result_ = std::move(value);
    } else if (Value::Map* entries = open_.back().value.as_map()) {
      (*entries)[open_.back().place].second = std::move(value);
    } else {
      open_.back().value.push(std::move(value));
    }
    return true;
  }

  bool open(Value container) {
    if (open_.size() == kMaxJsonDepth) {
      result_ = fail("the JSON nests deeper than ", kMaxJsonDepth);
      return false;
    }
    open_.push_back({std::move(container)});
    return true;
  }

  bool close() {
    Value container = std::move(open_.back().value);
    open_.pop_back();
    return add(std::move(container));
  }

  std::vector<Open> open_;
  Result<Value> result_;
};

}  // namespace

std::string format_json(const Value& value, bool one_line) {
  return to_json(value).dump(one_line ? -1 : 2, ' ', false, Json::error_handler_t::replace);
}

Result<Value> parse_json(std::string_view text) {
  JsonReader reader;
  Json::sax_parse(text, &reader);
  return reader.take_result();
}

}  // namespace holdfast
