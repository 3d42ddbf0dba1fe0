// Bytes on their way in and out, held so that a large message is never in memory twice.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace holdfast {

// A known number of bytes that are made as they are taken.
class Source {
 public:
  static constexpr size_t kPieceBytes = size_t{64} << 10U;

  Source(std::string bytes = {}) : made_(std::move(bytes)) {}
  // Each call of `make` gives some more, until there are `size`.
  Source(size_t size, std::function<std::string()> make) : unmade_(size), make_(std::move(make)) {}

  // Of what is left.
  [[nodiscard]] size_t size() const { return made_.size() - taken_ + unmade_; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  void prepend(std::string_view bytes);
  // kPieceBytes, or all that is left.
  [[nodiscard]] std::string take_piece();
  [[nodiscard]] std::string take_all();

 private:
  std::string made_;
  size_t taken_ = 0;
  size_t unmade_ = 0;
  std::function<std::string()> make_;
};

// What has come from a peer and is not used up.
class ReadBuffer {
 public:
  void append(std::string_view bytes);
  // Valid until the next call of anything but skip().
  [[nodiscard]] std::string_view unread() const { return std::string_view(bytes_).substr(start_); }
  void skip(size_t count) { start_ += count; }
  [[nodiscard]] std::string take(size_t count);
  // Nothing more can be used until this many bytes are unread. It frees or reserves to suit.
  void wait_for(size_t count);

 private:
  std::string bytes_;
  size_t start_ = 0;
};

}  // namespace holdfast
