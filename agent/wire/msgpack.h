// MessagePack, written as Salt writes it: shortest integers, 64-bit floats, maps in their order.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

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
void pack_into(std::string& out, const Value& value, Strings strings = Strings::kAsTheyAre);
// The bytes must hold exactly one value.
[[nodiscard]] Result<Value> unpack(std::string_view bytes, const Limits& limits = {});

// Cuts a stream of back-to-back values into whole ones, in linear time however it arrives.
class MessageSplitter {
 public:
  explicit MessageSplitter(size_t max_bytes = Limits().max_bytes) : max_bytes_(max_bytes) {}

  void feed(std::string_view bytes) { buffer_ += bytes; }
  // The bytes of the next value, or nothing yet. After an error the stream is of no further use.
  [[nodiscard]] Result<std::optional<std::string>> next();

 private:
  size_t max_bytes_;
  std::string buffer_;
  size_t start_ = 0;      // of the value that is being read
  size_t scanned_ = 0;    // past the last whole scalar or header
  uint64_t missing_ = 1;  // values whose header has not been seen
};

}  // namespace holdfast::wire
