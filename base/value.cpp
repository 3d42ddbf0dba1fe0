#include "base/value.h"

#include <limits>

#include "base/large_value.h"
#include "base/result.h"
#include "base/text.h"

namespace holdfast {
namespace {

void describe_into(std::string& out, const Value& value, size_t max_bytes) {
  if (out.size() > max_bytes) return;
  if (const Value::Large* large = value.as_large();
      large != nullptr && !value.is_string() && large->count > max_bytes) {
    out += cat('<', large->count, value.is_map() ? " entries>" : " items>");
    return;
  }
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
  return candidate.text() == key && candidate.is_string();
}

}  // namespace

std::string cut_out(std::shared_ptr<std::string> buffer, std::string_view part) {
  if (buffer.use_count() > 1) return std::string(part);
  const auto start = static_cast<size_t>(part.data() - buffer->data());
  std::string bytes = std::move(*std::exchange(buffer, nullptr));
  bytes.resize(start + part.size());
  bytes.erase(0, start);
  return bytes;
}

Value::Value() = default;
Value::Value(double number) : data_(number) {}
Value::Value(const char* text) : data_(std::string(text)) {}
Value::Value(std::string_view text) : data_(std::string(text)) {}
Value::Value(std::string text) : data_(std::move(text)) {}
Value::Value(Bytes bytes) : data_(std::move(bytes)) {}
Value::Value(List items) : data_(std::move(items)) {}
Value::Value(Map entries) : data_(std::move(entries)) {}
Value::Value(Extension extension) : data_(std::move(extension)) {}
Value::Value(std::shared_ptr<const Large> large) : data_(std::move(large)) {}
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

const Value::Large* Value::as_large() const {
  const auto* large = std::get_if<std::shared_ptr<const Large>>(&data_);
  return large != nullptr ? large->get() : nullptr;
}

const Value& Value::plain() const { return as_large() != nullptr ? as_large()->opened() : *this; }

Value& Value::make_plain() {
  if (const Large* large = as_large()) *this = large->open();
  return *this;
}

Value::Kind Value::kind() const {
  const Large* large = as_large();
  return large != nullptr ? large->kind : static_cast<Kind>(data_.index());
}

bool Value::is_string() const { return kind() == Kind::kText || kind() == Kind::kBytes; }

bool Value::truthy() const {
  if (const Large* large = as_large()) return large->count > 0;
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
  if (!is_string()) return nullptr;
  if (const auto* raw = std::get_if<Bytes>(&plain().data_)) return &raw->data;
  return std::get_if<std::string>(&plain().data_);
}

std::string* Value::as_string() {
  if (!is_string()) return nullptr;
  return const_cast<std::string*>(std::as_const(make_plain()).as_string());
}

const Value::List* Value::as_list() const {
  return is_list() ? std::get_if<List>(&plain().data_) : nullptr;
}
Value::List* Value::as_list() {
  return is_list() ? std::get_if<List>(&make_plain().data_) : nullptr;
}
const Value::Map* Value::as_map() const {
  return is_map() ? std::get_if<Map>(&plain().data_) : nullptr;
}
Value::Map* Value::as_map() { return is_map() ? std::get_if<Map>(&make_plain().data_) : nullptr; }
const Value::Extension* Value::as_extension() const { return std::get_if<Extension>(&data_); }

std::string_view Value::text() const {
  if (const Large* large = as_large()) return large->text;
  const std::string* string = as_string();
  return string != nullptr ? std::string_view(*string) : std::string_view("");
}

std::string Value::take_text() {
  Value taken = std::exchange(*this, {});
  if (!taken.is_string()) return {};
  if (taken.as_large() == nullptr) return std::move(*taken.as_string());
  std::shared_ptr<std::string> buffer = taken.as_large()->buffer;
  const std::string_view part = taken.text();
  taken = {};
  return cut_out(std::move(buffer), part);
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
  if (const Large* large = as_large()) return is_map() ? large->find(key) : nullptr;
  const Map& all = entries();
  for (auto entry = all.rbegin(); entry != all.rend(); ++entry) {
    if (is_key(entry->first, key)) return &entry->second;
  }
  return nullptr;
}

Value* Value::find(std::string_view key) {
  const Value* found = std::as_const(*this).find(key);
  // What is shared must not be changed.
  if (found != nullptr && as_large() != nullptr) found = std::as_const(make_plain()).find(key);
  return const_cast<Value*>(found);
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

bool Value::operator==(const Value& other) const {
  if (kind() != other.kind()) return false;
  if (is_string()) return text() == other.text();
  const bool both_large = as_large() != nullptr && other.as_large() != nullptr;
  if (both_large && as_large()->packed == other.as_large()->packed) return true;
  return plain().data_ == other.plain().data_;
}

std::string Value::describe(size_t max_bytes) const {
  std::string out;
  describe_into(out, *this, max_bytes);
  return printable(out, max_bytes);
}

}  // namespace holdfast
