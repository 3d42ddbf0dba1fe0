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

// What a first byte says of the bytes that follow it.
struct HeaderShape {
  size_t length_bytes = 0;  // a big-endian count comes next
  uint64_t length = 0;      // the count, where the first byte holds it
  size_t fixed_bytes = 0;
  uint64_t values_each = 0;  // 0: the count is of bytes; 1: of items; 2: of entries
};

std::optional<HeaderShape> shape_of(uint8_t first) {
  const auto power = [first](unsigned base) { return size_t{1} << (first - base); };
  if (first < 0x80 || first >= 0xE0) return HeaderShape{};
  if (first < 0x90) return HeaderShape{.length = first & 0xFU, .values_each = 2};
  if (first < 0xA0) return HeaderShape{.length = first & 0xFU, .values_each = 1};
  if (first < 0xC0) return HeaderShape{.length = first & 0x1FU};
  if (first == 0xC1) return std::nullopt;
  if (first < 0xC4) return HeaderShape{};
  if (first < 0xC7) return HeaderShape{.length_bytes = power(0xC4)};
  if (first < 0xCA) return HeaderShape{.length_bytes = power(0xC7), .fixed_bytes = 1};
  if (first < 0xCC) return HeaderShape{.fixed_bytes = 4 * power(0xCA)};
  if (first < 0xD0) return HeaderShape{.fixed_bytes = power(0xCC)};
  if (first < 0xD4) return HeaderShape{.fixed_bytes = power(0xD0)};
  if (first < 0xD9) return HeaderShape{.fixed_bytes = 1 + power(0xD4)};
  if (first < 0xDC) return HeaderShape{.length_bytes = power(0xD9)};
  if (first < 0xDE) return HeaderShape{.length_bytes = 2 * power(0xDC), .values_each = 1};
  return HeaderShape{.length_bytes = 2 * power(0xDE), .values_each = 2};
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
    auto shape = shape_of(static_cast<uint8_t>(buffer_[scanned_]));
    if (!shape) return fail("the stream is not MessagePack");
    if (buffer_.size() - scanned_ <= shape->length_bytes) break;
    for (size_t i = 1; i <= shape->length_bytes; ++i) {
      shape->length = shape->length << 8U | static_cast<uint8_t>(buffer_[scanned_ + i]);
    }
    scanned_ += 1 + shape->length_bytes + shape->fixed_bytes;
    scanned_ += shape->values_each == 0 ? shape->length : 0;
    missing_ = missing_ - 1 + shape->length * shape->values_each;
    if (scanned_ - start_ + missing_ > max_bytes_) {
      return fail("a message is larger than ", max_bytes_, " bytes");
    }
  }
  if (missing_ > 0 || scanned_ > buffer_.size()) {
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
