#include <limits>
#include <map>
#include <msgpack.hpp>
#include <vector>

#include "agent/wire/msgpack.h"
#include "base/large_value.h"
#include "base/text.h"

namespace holdfast::wire {
namespace {

// Holds the parser's events to the limits, and keeps nothing.
class Checker : public msgpack::null_visitor {
 public:
  explicit Checker(const Limits& limits) : limits_(limits) {}

  bool visit_nil() { return count(); }
  bool visit_boolean(bool /*flag*/) { return count(); }
  bool visit_positive_integer(uint64_t /*number*/) { return count(); }
  bool visit_negative_integer(int64_t /*number*/) { return count(); }
  bool visit_float32(float /*number*/) { return count(); }
  bool visit_float64(double /*number*/) { return count(); }
  bool visit_str(const char* /*data*/, uint32_t /*size*/) { return count(); }
  bool visit_bin(const char* /*data*/, uint32_t /*size*/) { return count(); }
  bool visit_ext(const char* /*data*/, uint32_t size) { return size > 0 && count(); }
  bool start_array(uint32_t size) { return start_map(size); }
  bool end_array() { return end_map(); }
  bool start_map(uint32_t /*size*/) {
    if (++depth_ > limits_.max_depth) problem = cat("nested deeper than ", limits_.max_depth);
    return problem.empty();
  }
  bool end_map() {
    --depth_;
    return count();
  }
  void parse_error(size_t /*parsed*/, size_t at) { problem = cat("malformed at byte ", at); }
  void insufficient_bytes(size_t /*parsed*/, size_t /*at*/) { problem = "truncated"; }

  std::string problem;

 private:
  bool count() {
    if (++values_ > limits_.max_values) {
      problem = cat("made of more than ", limits_.max_values, " values");
    }
    return problem.empty();
  }

  const Limits& limits_;
  size_t depth_ = 0;
  size_t values_ = 0;
};

Result<> check_packed(std::string_view bytes, const Limits& limits) {
  const size_t most = std::min<size_t>(limits.max_bytes, std::numeric_limits<uint32_t>::max());
  if (bytes.size() > most) return fail("MessagePack is larger than ", most, " bytes");
  Checker checker(limits);
  size_t offset = 0;
  try {
    if (!msgpack::parse(bytes.data(), bytes.size(), offset, checker)) {
      return fail("MessagePack is ", checker.problem.empty() ? "malformed" : checker.problem);
    }
  } catch (const msgpack::unpack_error& error) {
    return fail("MessagePack is malformed: ", error.what());
  }
  if (offset != bytes.size()) return fail("MessagePack is followed by stray bytes");
  return {};
}

// Builds a Value from bytes that have been checked.
class ValueBuilder : public msgpack::null_visitor {
 public:
  static Value build(std::string_view bytes) {
    ValueBuilder builder;
    msgpack::parse(bytes.data(), bytes.size(), builder);
    return std::move(builder.result_);
  }

  bool visit_nil() { return add({}); }
  bool visit_boolean(bool flag) { return add(flag); }
  bool visit_positive_integer(uint64_t number) { return add(number); }
  bool visit_negative_integer(int64_t number) { return add(number); }
  bool visit_float32(float number) { return add(double{number}); }
  bool visit_float64(double number) { return add(number); }
  bool visit_str(const char* data, uint32_t size) { return add(copy(data, size)); }
  bool visit_bin(const char* data, uint32_t size) { return add(Value::bytes(copy(data, size))); }
  bool visit_ext(const char* data, uint32_t size) {
    return add(Value::Extension{static_cast<int8_t>(data[0]), copy(data + 1, size - 1)});
  }
  bool start_array(uint32_t size) { return open(size); }
  bool end_array() { return add(close()); }
  bool start_map(uint32_t size) { return open(size_t{size} * 2); }
  bool end_map() { return add(pair_up(close())); }

  static Value::Map pair_up(Value::List flat) {
    Value::Map entries;
    entries.reserve(flat.size() / 2);
    for (size_t i = 0; i + 1 < flat.size(); i += 2) {
      entries.emplace_back(std::move(flat[i]), std::move(flat[i + 1]));
    }
    return entries;
  }

 private:
  static std::string copy(const char* data, size_t size) {
    return size == 0 ? std::string() : std::string(data, size);
  }

  bool add(Value value) {
    (open_.empty() ? result_ : open_.back().emplace_back()) = std::move(value);
    return true;
  }

  bool open(size_t values) {
    open_.emplace_back().reserve(values);
    return true;
  }

  Value::List close() {
    Value::List items = std::move(open_.back());
    open_.pop_back();
    return items;
  }

  Value result_;
  std::vector<Value::List> open_;
};

// A scalar, or the header of a list or a map.
struct Token {
  uint64_t bytes = 0;   // the least that it can have, if it is not whole
  uint64_t values = 0;  // that it promises
  bool whole = true;
  Value::Kind kind = Value::Kind::kNil;  // if it is a string, a list or a map
  std::string_view text{""};
};

// Stops the parser at a list or a map, so that a splitter needs no memory for any depth.
struct TokenVisitor : msgpack::null_visitor {
  bool visit_str(const char* data, uint32_t size) { return string(Value::Kind::kText, data, size); }
  bool visit_bin(const char* data, uint32_t size) {
    return string(Value::Kind::kBytes, data, size);
  }
  bool start_array(uint32_t size) { return stop(Value::Kind::kList, size); }
  bool start_map(uint32_t size) { return stop(Value::Kind::kMap, uint64_t{size} * 2); }
  void parse_error(size_t /*parsed*/, size_t /*at*/) { malformed = true; }

  bool string(Value::Kind kind, const char* data, uint32_t size) {
    token.kind = kind;
    if (size > 0) token.text = {data, size};
    return true;
  }
  bool stop(Value::Kind kind, uint64_t promised) {
    token = {.values = promised, .kind = kind};
    return false;
  }

  Token token;
  bool malformed = false;
};

std::optional<Token> first_token(std::string_view bytes) {
  TokenVisitor visitor;
  Token& token = visitor.token;
  size_t parsed = 0;
  try {
    token.whole = msgpack::parse(bytes.data(), bytes.size(), parsed, visitor);
  } catch (const msgpack::unpack_error&) {
    return std::nullopt;
  }
  if (visitor.malformed) return std::nullopt;
  token.bytes = parsed;
  if (token.kind == Value::Kind::kList || token.kind == Value::Kind::kMap) {
    // A parser that was stopped does not say where. The count has 0, 16 or 32 bits.
    const auto first = static_cast<uint8_t>(bytes.front());
    token.bytes = first < 0xDC ? 1U : first % 2 == 0 ? 3U : 5U;
    token.whole = true;
  } else if (!token.whole) {
    // It has got past the header of a string at most, whose last bytes are the string's size.
    uint64_t size = 0;
    for (size_t i = 1; i < parsed; ++i) size = size << 8U | static_cast<uint8_t>(bytes[i]);
    token.bytes += size;
  }
  return token;
}

// Of bytes that have been checked.
class Packed final : public Value::Large {
 public:
  static Value value_of(const std::shared_ptr<std::string>& buffer, std::string_view bytes) {
    const Token first = bytes.size() >= kSmallest ? first_token(bytes).value_or(Token()) : Token();
    if (first.kind == Value::Kind::kNil) return ValueBuilder::build(bytes);
    auto large = std::make_shared<Packed>();
    large->buffer = buffer;
    large->packed = bytes;
    large->text = first.text;
    large->kind = first.kind;
    large->count = first.text.size() + first.values / (first.kind == Value::Kind::kMap ? 2 : 1);
    large->content_ = bytes.substr(first.bytes);
    return Value(std::move(large));
  }

  [[nodiscard]] const Value* find(std::string_view key) const override {
    const std::lock_guard lock(mutex_);
    if (keys_.empty()) {
      keys_.reserve(count);
      for (std::string_view rest = content_; !rest.empty(); take_value(rest)) {
        keys_.push_back(static_cast<uint32_t>(take_value(rest).data() - content_.data()));
      }
    }
    for (auto place = keys_.rbegin(); place != keys_.rend(); ++place) {
      std::string_view rest = content_.substr(*place);
      if (!starts_with_string(rest, key)) continue;
      const auto [entry, is_new] = found_.try_emplace(*place);
      take_value(rest);
      if (is_new) entry->second = value_of(buffer, take_value(rest));
      return &entry->second;
    }
    return nullptr;
  }

  [[nodiscard]] Value open() const override {
    if (kind == Value::Kind::kText) return text;
    if (kind == Value::Kind::kBytes) return Value::bytes(std::string(text));
    Value::List flat;
    for (std::string_view rest = content_; !rest.empty();) {
      flat.push_back(value_of(buffer, take_value(rest)));
    }
    if (kind == Value::Kind::kList) return flat;
    return ValueBuilder::pair_up(std::move(flat));
  }

 private:
  static std::string_view take_value(std::string_view& bytes) {
    msgpack::null_visitor skip;
    size_t size = 0;
    msgpack::parse(bytes.data(), bytes.size(), size, skip);
    return std::exchange(bytes, bytes.substr(size)).substr(0, size);
  }

  static bool starts_with_string(std::string_view bytes, std::string_view wanted) {
    // Most keys are passed over without the parser: a string's header has 1, 2, 3 or 5 bytes.
    if (bytes.substr(1, wanted.size() + 4).find(wanted) == std::string_view::npos) return false;
    const Token key = first_token(bytes).value_or(Token());
    return (key.kind == Value::Kind::kText || key.kind == Value::Kind::kBytes) &&
           key.text == wanted;
  }

  std::string_view content_;  // of a list or a map
  mutable std::mutex mutex_;
  mutable std::vector<uint32_t> keys_;  // where each starts in the content
  mutable std::map<uint32_t, Value> found_;
};

}  // namespace

Result<Value> unpack(std::string_view bytes, const Limits& limits) {
  if (const Result<> checked = check_packed(bytes, limits); !checked) return pass_on(checked);
  return ValueBuilder::build(bytes);
}

Result<Value> unpack_in_place(std::string bytes, const Limits& limits) {
  if (const Result<> checked = check_packed(bytes, limits); !checked) return pass_on(checked);
  const auto buffer = std::make_shared<std::string>(std::move(bytes));
  return Packed::value_of(buffer, *buffer);
}

Result<std::optional<std::string>> MessageSplitter::next() {
  size_t least = 0;
  while (missing_ > 0 && scanned_ < buffer_.unread().size()) {
    const auto token = first_token(buffer_.unread().substr(scanned_));
    if (!token) return fail("the stream is not MessagePack");
    const uint64_t missing = missing_ - 1 + token->values;
    least = scanned_ + token->bytes + missing;
    if (least > max_bytes_) return fail("a message is larger than ", max_bytes_, " bytes");
    if (!token->whole) break;
    scanned_ += token->bytes;
    missing_ = missing;
  }
  if (missing_ > 0) {
    buffer_.wait_for(least);
    return std::nullopt;
  }
  missing_ = 1;
  return buffer_.take(std::exchange(scanned_, 0));
}

}  // namespace holdfast::wire
