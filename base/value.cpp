#include "base/value.h"

#include <limits>

#include "base/result.h"
#include "base/text.h"

namespace holdfast {
namespace {

void describe_into(std::string& out, const Value& value, size_t max_bytes) {
  if (out.size() > max_bytes) return;
  const char* separator = "";
  switch (value.kind()) {
    case Value::Kind::kNil:
      out += "null";
      return;
    case Value::Kind::kBool:
      out += value.truthy() ? "true" : "false";
      return;
    case Value::Kind::kInteger:
      out += cat(value.as_int().value_or(0));
      return;
    case Value::Kind::kHugeInteger:
      out += cat(value.as_uint().value_or(0));
      return;
    case Value::Kind::kReal:
      out += cat(value.as_double().value_or(0));
      return;
    case Value::Kind::kText:
    case Value::Kind::kBytes:
      out += cat('"', value.text().substr(0, max_bytes), '"');
      return;
    case Value::Kind::kList:
      out += '[';
      for (const Value& item : value.items()) {
        if (out.size() > max_bytes) break;
        out += std::exchange(separator, ", ");
        describe_into(out, item, max_bytes);
      }
      out += ']';
      return;
    case Value::Kind::kMap:
      out += '{';
      for (const auto& [key, item] : value.entries()) {
        if (out.size() > max_bytes) break;
        out += std::exchange(separator, ", ");
        describe_into(out, key, max_bytes);
        out += ": ";
        describe_into(out, item, max_bytes);
      }
      out += '}';
      return;
    case Value::Kind::kExtension:
      out += cat("<extension ", int{value.as_extension()->type}, '>');
      return;
  }
}

bool is_key(const Value& candidate, std::string_view key) {
  const std::string* text = candidate.as_string();
  return text != nullptr && *text == key;
}

}  // namespace

Value::Value() = default;
Value::Value(double number) : data_(number) {}
Value::Value(const char* text) : data_(std::string(text)) {}
Value::Value(std::string_view text) : data_(std::string(text)) {}
Value::Value(std::string text) : data_(std::move(text)) {}
Value::Value(Bytes bytes) : data_(std::move(bytes)) {}
Value::Value(List items) : data_(std::move(items)) {}
Value::Value(Map entries) : data_(std::move(entries)) {}
Value::Value(Extension extension) : data_(std::move(extension)) {}
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value::~Value() = default;

// Both go through a temporary, because `other` may be a part of this value.
Value& Value::operator=(const Value& other) {
  if (this != &other) *this = Value(other);
  return *this;
}

Value& Value::operator=(Value&& other) noexcept {
  auto taken = std::move(other.data_);
  data_ = std::move(taken);
  return *this;
}

Value Value::map(Map entries) { return {std::move(entries)}; }
Value Value::list(List items) { return {std::move(items)}; }
Value Value::bytes(std::string data) { return {Bytes{std::move(data)}}; }

void Value::set_bool(bool flag) { data_ = flag; }
void Value::set_signed(int64_t number) { data_ = number; }

void Value::set_unsigned(uint64_t number) {
  if (number > std::numeric_limits<int64_t>::max()) {
    data_ = number;
  } else {
    data_ = static_cast<int64_t>(number);
  }
}

bool Value::truthy() const {
  if (const auto flag = as_bool()) return *flag;
  if (const auto number = as_double()) return *number != 0;
  return kind() == Kind::kExtension || !text().empty() || !items().empty() || !entries().empty();
}

std::optional<bool> Value::as_bool() const {
  if (const auto* flag = std::get_if<bool>(&data_)) return *flag;
  return std::nullopt;
}

std::optional<int64_t> Value::as_int() const {
  if (const auto* number = std::get_if<int64_t>(&data_)) return *number;
  return std::nullopt;
}

std::optional<uint64_t> Value::as_uint() const {
  if (const auto* huge = std::get_if<uint64_t>(&data_)) return *huge;
  if (const auto number = as_int(); number && *number >= 0) return *number;
  return std::nullopt;
}

std::optional<double> Value::as_double() const {
  if (const auto* real = std::get_if<double>(&data_)) return *real;
  if (const auto number = as_int()) return static_cast<double>(*number);
  if (const auto huge = as_uint()) return static_cast<double>(*huge);
  return std::nullopt;
}

const std::string* Value::as_string() const {
  if (const auto* raw = std::get_if<Bytes>(&data_)) return &raw->data;
  return std::get_if<std::string>(&data_);
}

std::string* Value::as_string() {
  return const_cast<std::string*>(std::as_const(*this).as_string());
}

const Value::List* Value::as_list() const { return std::get_if<List>(&data_); }
Value::List* Value::as_list() { return std::get_if<List>(&data_); }
const Value::Map* Value::as_map() const { return std::get_if<Map>(&data_); }
Value::Map* Value::as_map() { return std::get_if<Map>(&data_); }
const Value::Extension* Value::as_extension() const { return std::get_if<Extension>(&data_); }

std::string_view Value::text() const {
  const std::string* string = as_string();
  return string != nullptr ? std::string_view(*string) : std::string_view("");
}

const Value::List& Value::items() const {
  static const List kNone;
  return as_list() != nullptr ? *as_list() : kNone;
}

const Value::Map& Value::entries() const {
  static const Map kNone;
  return as_map() != nullptr ? *as_map() : kNone;
}

const Value* Value::find(std::string_view key) const {
  const Map& all = entries();
  for (auto entry = all.rbegin(); entry != all.rend(); ++entry) {
    if (is_key(entry->first, key)) return &entry->second;
  }
  return nullptr;
}

Value* Value::find(std::string_view key) {
  return const_cast<Value*>(std::as_const(*this).find(key));
}

const Value& Value::operator[](std::string_view key) const {
  static const Value kNil;
  const Value* found = find(key);
  return found != nullptr ? *found : kNil;
}

void Value::set(std::string_view key, Value value) {
  if (is_nil()) data_ = Map();
  HOLDFAST_CHECK(kind() == Kind::kMap);
  if (Value* present = find(key)) {
    *present = std::move(value);
  } else {
    as_map()->emplace_back(key, std::move(value));
  }
}

Value Value::take(std::string_view key) {
  Value* present = find(key);
  if (present == nullptr) return {};
  Value taken = std::move(*present);
  std::erase_if(*as_map(), [key](const auto& entry) { return is_key(entry.first, key); });
  return taken;
}

void Value::push(Value item) {
  if (is_nil()) data_ = List();
  HOLDFAST_CHECK(kind() == Kind::kList);
  as_list()->push_back(std::move(item));
}

bool Value::operator==(const Value& other) const { return data_ == other.data_; }

std::string Value::describe(size_t max_bytes) const {
  std::string out;
  describe_into(out, *this, max_bytes);
  return printable(out, max_bytes);
}

}  // namespace holdfast
