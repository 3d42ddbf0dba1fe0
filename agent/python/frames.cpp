#include "agent/python/frames.h"

#include <cstdint>

namespace holdfast::python {
namespace {

constexpr size_t kFrameLengthBytes = 4;

}  // namespace

std::string frame(std::string_view body) {
  std::string framed;
  framed.reserve(kFrameLengthBytes + body.size());
  for (const unsigned shift : {24U, 16U, 8U, 0U}) framed += static_cast<char>(body.size() >> shift);
  framed += body;
  return framed;
}

Result<std::optional<std::string>> FrameSplitter::next() {
  if (buffer_.size() < kFrameLengthBytes) return std::nullopt;
  size_t length = 0;
  for (size_t i = 0; i < kFrameLengthBytes; ++i) {
    length = length << 8U | static_cast<uint8_t>(buffer_[i]);
  }
  if (length > max_bytes_) {
    return fail("a message of ", length, " bytes is over the limit of ", max_bytes_);
  }
  if (buffer_.size() < kFrameLengthBytes + length) return std::nullopt;
  std::string body = buffer_.substr(kFrameLengthBytes, length);
  buffer_.erase(0, kFrameLengthBytes + length);
  if (buffer_.empty()) buffer_.shrink_to_fit();
  return body;
}

}  // namespace holdfast::python
