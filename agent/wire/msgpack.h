// MessagePack, written as Salt writes it: shortest integers, 64-bit floats, maps in their order.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/pieces.h"
#include "base/result.h"
#include "base/value.h"

namespace holdfast::wire {

struct Limits {
  size_t max_bytes = size_t{256} << 20U;
  size_t max_depth = 256;
  // A byte on the wire can become 48 in memory, so the bytes alone are no bound.
  size_t max_values = 8'000'000;
};

enum class Strings {
  kAsTheyAre,  // text as str, bytes as bin
  kByContent,  // valid UTF-8 as str, the rest as bin: what a master makes of them, and signs
  kAllBytes,   // all as bin: the form that our own signatures cover
};

[[nodiscard]] std::string pack(const Value& value, Strings strings = Strings::kAsTheyAre);
// The same, piece by piece. None of these three copies a large value whole.
void pack_to(const std::function<void(std::string_view)>& take, const Value& value,
             Strings strings);
// A copy of it reads on by itself.
[[nodiscard]] Source pack_lazily(const Value& value);
[[nodiscard]] std::string pack_in_place(Value value);
// What goes before the value of `key`, if that is added to `map` as its last entry. With a size,
// the value is that many bytes.
[[nodiscard]] std::string pack_up_to(Value map, std::string_view key,
                                     std::optional<size_t> size = std::nullopt);

// The bytes must hold exactly one value.
[[nodiscard]] Result<Value> unpack(std::string_view bytes, const Limits& limits = {});
// The same, but what is large stays in `bytes`: see base/large_value.h.
[[nodiscard]] Result<Value> unpack_in_place(std::string bytes, const Limits& limits = {});

struct Shape {
  size_t bytes = 0;       // when packed
  size_t most_items = 0;  // in one list or map
  bool has_compound_key = false;
};
[[nodiscard]] Shape shape_of(const Value& value);

// Cuts a stream of back-to-back values into whole ones, in linear time however it arrives.
class MessageSplitter {
 public:
  explicit MessageSplitter(size_t max_bytes = Limits().max_bytes) : max_bytes_(max_bytes) {}

  void feed(std::string_view bytes) { buffer_.append(bytes); }
  // The bytes of the next value, or nothing yet. After an error the stream is of no further use.
  [[nodiscard]] Result<std::optional<std::string>> next();

 private:
  size_t max_bytes_;
  ReadBuffer buffer_;
  size_t scanned_ = 0;    // past the last whole scalar or header
  uint64_t missing_ = 1;  // values whose header has not been seen
};

}  // namespace holdfast::wire
