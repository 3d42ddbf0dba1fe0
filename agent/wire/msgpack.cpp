#include "agent/wire/msgpack.h"

#include <bit>
#include <msgpack.hpp>

#include "base/text.h"

namespace holdfast::wire {
namespace {

struct StringSink {
  // NOLINTNEXTLINE(readability-make-member-function-const): msgpack-cxx wants it so.
  void write(const char* data, size_t size) { out.append(data, size); }
  std::string& out;
};

void pack_value(StringSink& sink, const Value& value, Strings strings) {
  msgpack::packer packer(sink);
  switch (value.kind()) {
    case Value::Kind::kNil:
      packer.pack_nil();
      return;
    case Value::Kind::kBool:
      value.truthy() ? packer.pack_true() : packer.pack_false();
      return;
    case Value::Kind::kInteger:
      packer.pack_int64(value.as_int().value_or(0));
      return;
    case Value::Kind::kHugeInteger:
      packer.pack_uint64(value.as_uint().value_or(0));
      return;
    case Value::Kind::kReal: {
      // msgpack-cxx would write 2.0 as the integer 2.
      const auto bits = std::bit_cast<uint64_t>(value.as_double().value_or(0));
      sink.out += '\xCB';
      for (int shift = 56; shift >= 0; shift -= 8) sink.out += static_cast<char>(bits >> shift);
      return;
    }
    case Value::Kind::kText:
    case Value::Kind::kBytes: {
      const std::string_view text = value.text();
      const auto size = static_cast<uint32_t>(text.size());
      const bool as_text = strings == Strings::kAsTheyAre
                               ? value.kind() == Value::Kind::kText
                               : strings == Strings::kByContent && is_utf8(text);
      as_text ? packer.pack_str(size) : packer.pack_bin(size);
      // Room for what follows a large string saves copying it again.
      if (sink.out.capacity() - sink.out.size() < size) {
        sink.out.reserve(sink.out.size() + size + std::min<size_t>(size, 4096));
      }
      sink.out += text;
      return;
    }
    case Value::Kind::kList:
      packer.pack_array(static_cast<uint32_t>(value.items().size()));
      for (const Value& item : value.items()) pack_value(sink, item, strings);
      return;
    case Value::Kind::kMap:
      packer.pack_map(static_cast<uint32_t>(value.entries().size()));
      for (const auto& [key, item] : value.entries()) {
        pack_value(sink, key, strings);
        pack_value(sink, item, strings);
      }
      return;
    case Value::Kind::kExtension:
      packer.pack_ext(value.as_extension()->data.size(), value.as_extension()->type);
      sink.out += value.as_extension()->data;
      return;
  }
}

// Builds a Value from the parser's events. It reserves nothing on a header's word.
class ValueBuilder : public msgpack::null_visitor {
 public:
  explicit ValueBuilder(const Limits& limits) : limits_(limits) {}

  bool visit_nil() { return add({}); }
  bool visit_boolean(bool flag) { return add(flag); }
  bool visit_positive_integer(uint64_t number) { return add(number); }
  bool visit_negative_integer(int64_t number) { return add(number); }
  bool visit_float32(float number) { return add(double{number}); }
  bool visit_float64(double number) { return add(number); }
  bool visit_str(const char* data, uint32_t size) { return add(copy(data, size)); }
  bool visit_bin(const char* data, uint32_t size) { return add(Value::bytes(copy(data, size))); }
  bool visit_ext(const char* data, uint32_t size) {
    return size > 0 &&
           add(Value::Extension{static_cast<int8_t>(data[0]), copy(data + 1, size - 1)});
  }
  bool start_array(uint32_t /*size*/) { return open(); }
  bool end_array() { return add(close()); }
  bool start_map(uint32_t /*size*/) { return open(); }
  bool end_map() {
    Value::List flat = close();
    Value::Map entries;
    entries.reserve(flat.size() / 2);
    for (size_t i = 0; i + 1 < flat.size(); i += 2) {
      entries.emplace_back(std::move(flat[i]), std::move(flat[i + 1]));
    }
    return add(std::move(entries));
  }
  void parse_error(size_t /*parsed*/, size_t at) { problem = cat("malformed at byte ", at); }
  void insufficient_bytes(size_t /*parsed*/, size_t /*at*/) { problem = "truncated"; }

  Value result;
  std::string problem;

 private:
  static std::string copy(const char* data, size_t size) {
    return size == 0 ? std::string() : std::string(data, size);
  }

  bool add(Value value) {
    if (++values_ > limits_.max_values) {
      problem = cat("made of more than ", limits_.max_values, " values");
      return false;
    }
    if (open_.empty()) {
      result = std::move(value);
    } else {
      open_.back().push_back(std::move(value));
    }
    return true;
  }

  bool open() {
    if (open_.size() >= limits_.max_depth) {
      problem = cat("nested deeper than ", limits_.max_depth);
      return false;
    }
    open_.emplace_back();
    return true;
  }

  Value::List close() {
    Value::List items = std::move(open_.back());
    open_.pop_back();
    return items;
  }

  const Limits& limits_;
  std::vector<Value::List> open_;
  size_t values_ = 0;
};

// A scalar, or the header of a list or a map.
struct Token {
  uint64_t bytes = 0;   // the least that it can have, if it is not whole
  uint64_t values = 0;  // that it promises
  bool whole = true;
};

// Stops the parser at a list or a map, so that a splitter needs no memory for any depth.
struct TokenVisitor : msgpack::null_visitor {
  bool start_array(uint32_t size) { return stop(size); }
  bool start_map(uint32_t size) { return stop(uint64_t{size} * 2); }
  void parse_error(size_t /*parsed*/, size_t /*at*/) { malformed = true; }
  bool stop(uint64_t promised) {
    values = promised;
    return false;
  }

  std::optional<uint64_t> values;
  bool malformed = false;
};

std::optional<Token> first_token(std::string_view bytes) {
  TokenVisitor visitor;
  size_t parsed = 0;
  try {
    if (msgpack::parse(bytes.data(), bytes.size(), parsed, visitor)) return Token{parsed};
  } catch (const msgpack::unpack_error&) {
    return std::nullopt;
  }
  if (visitor.malformed) return std::nullopt;
  if (visitor.values) {
    // A parser that was stopped does not say where. The count has 0, 16 or 32 bits.
    const auto first = static_cast<uint8_t>(bytes.front());
    return Token{first < 0xDC ? 1U : first % 2 == 0 ? 3U : 5U, *visitor.values};
  }
  // It has got past the header of a string at most, whose last bytes are the string's size.
  uint64_t size = 0;
  for (size_t i = 1; i < parsed; ++i) size = size << 8U | static_cast<uint8_t>(bytes[i]);
  return Token{.bytes = parsed + size, .whole = false};
}

}  // namespace

void pack_into(std::string& out, const Value& value, Strings strings) {
  StringSink sink{out};
  pack_value(sink, value, strings);
}

std::string pack(const Value& value, Strings strings) {
  std::string out;
  pack_into(out, value, strings);
  return out;
}

Result<Value> unpack(std::string_view bytes, const Limits& limits) {
  if (bytes.size() > limits.max_bytes) {
    return fail("MessagePack is larger than ", limits.max_bytes, " bytes");
  }
  ValueBuilder builder(limits);
  size_t offset = 0;
  try {
    if (!msgpack::parse(bytes.data(), bytes.size(), offset, builder)) {
      return fail("MessagePack is ", builder.problem.empty() ? "malformed" : builder.problem);
    }
  } catch (const msgpack::unpack_error& error) {
    return fail("MessagePack is malformed: ", error.what());
  }
  if (offset != bytes.size()) return fail("MessagePack is followed by stray bytes");
  return std::move(builder.result);
}

Result<std::optional<std::string>> MessageSplitter::next() {
  while (missing_ > 0 && scanned_ < buffer_.size()) {
    const auto token = first_token(std::string_view(buffer_).substr(scanned_));
    if (!token) return fail("the stream is not MessagePack");
    const uint64_t missing = missing_ - 1 + token->values;
    if (scanned_ - start_ + token->bytes + missing > max_bytes_) {
      return fail("a message is larger than ", max_bytes_, " bytes");
    }
    if (!token->whole) break;
    scanned_ += token->bytes;
    missing_ = missing;
  }
  if (missing_ > 0) {
    buffer_.erase(0, start_);
    scanned_ -= std::exchange(start_, 0);
    return std::nullopt;
  }
  missing_ = 1;
  if (scanned_ < buffer_.size()) {
    const size_t start = std::exchange(start_, scanned_);
    return buffer_.substr(start, scanned_ - start);
  }
  // Giving the buffer away frees the memory of a large message with it.
  std::string message = std::exchange(buffer_, {});
  message.erase(0, std::exchange(start_, 0));
  scanned_ = 0;
  return message;
}

}  // namespace holdfast::wire
