// Frames between the daemon and Python: a 4-byte big-endian length, then that many bytes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/pieces.h"
#include "base/result.h"

namespace holdfast::python {

inline constexpr size_t kMaxFrameBytes = size_t{256} << 20U;

[[nodiscard]] std::string frame(std::string_view body);
[[nodiscard]] Source frame_lazily(Source body);

class FrameSplitter {
 public:
  explicit FrameSplitter(size_t max_bytes = kMaxFrameBytes) : max_bytes_(max_bytes) {}

  void feed(std::string_view bytes) { buffer_.append(bytes); }
  // The body of the next frame, or nothing yet. After an error the stream is of no further use.
  [[nodiscard]] Result<std::optional<std::string>> next();

 private:
  size_t max_bytes_;
  ReadBuffer buffer_;
};

}  // namespace holdfast::python
