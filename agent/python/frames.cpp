#include "agent/python/frames.h"

#include <cstdint>

namespace holdfast::python {
namespace {

constexpr size_t kFrameLengthBytes = 4;

std::string frame_header(size_t length) {
  std::string header;
  for (const unsigned shift : {24U, 16U, 8U, 0U}) header += static_cast<char>(length >> shift);
  return header;
}

}  // namespace

std::string frame(std::string_view body) { return frame_header(body.size()).append(body); }

Source frame_lazily(Source body) {
  body.prepend(frame_header(body.size()));
  return body;
}

Result<std::optional<std::string>> FrameSplitter::next() {
  const std::string_view bytes = buffer_.unread();
  size_t length = 0;
  if (bytes.size() >= kFrameLengthBytes) {
    for (const char byte : bytes.substr(0, kFrameLengthBytes)) {
      length = length << 8U | static_cast<uint8_t>(byte);
    }
  }
  if (length > max_bytes_) {
    return fail("a message of ", length, " bytes is over the limit of ", max_bytes_);
  }
  if (bytes.size() < kFrameLengthBytes + length) {
    buffer_.wait_for(kFrameLengthBytes + length);
    return std::nullopt;
  }
  buffer_.skip(kFrameLengthBytes);
  return buffer_.take(length);
}

}  // namespace holdfast::python
