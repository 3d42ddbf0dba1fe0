#include "base/pieces.h"

#include <utility>

#include "base/result.h"

namespace holdfast {

void Source::prepend(std::string_view bytes) {
  if (made_.size() > 2 * kPieceBytes) {
    // Making room in front would copy it.
    const size_t whole = size();
    *this = Source(whole, [rest = std::move(*this)]() mutable { return rest.take_piece(); });
  }
  made_.insert(taken_, bytes);
}

std::string Source::take_piece() {
  while (made_.size() - taken_ < kPieceBytes && unmade_ > 0) {
    const std::string more = make_();
    HOLDFAST_CHECK(!more.empty() && more.size() <= unmade_);
    unmade_ -= more.size();
    made_.erase(0, std::exchange(taken_, 0));
    made_ += more;
  }
  if (taken_ == 0 && made_.size() <= kPieceBytes) return std::exchange(made_, {});
  std::string piece = made_.substr(taken_, kPieceBytes);
  taken_ += piece.size();
  return piece;
}

std::string Source::take_all() {
  std::string all;
  all.reserve(size());
  while (!empty()) all += take_piece();
  return all;
}

void ReadBuffer::append(std::string_view bytes) {
  bytes_.erase(0, std::exchange(start_, 0));
  bytes_ += bytes;
}

std::string ReadBuffer::take(size_t count) {
  const size_t start = std::exchange(start_, start_ + count);
  // Whichever is smaller is copied: the part that is taken, or the rest.
  if (count <= unread().size()) return bytes_.substr(start, count);
  std::string taken = std::exchange(bytes_, std::string(unread()));
  taken.resize(std::exchange(start_, 0));
  taken.erase(0, start);
  return taken;
}

void ReadBuffer::wait_for(size_t count) {
  if (start_ > 0) {
    std::string(unread()).swap(bytes_);
    start_ = 0;
  }
  // Growing step by step would hold it twice at the last step. A header's word alone reserves
  // nothing, and the read that ends a message may bring the start of the next.
  if (bytes_.size() >= Source::kPieceBytes && count > bytes_.capacity()) {
    bytes_.reserve(count + 2 * Source::kPieceBytes);
  }
}

}  // namespace holdfast
