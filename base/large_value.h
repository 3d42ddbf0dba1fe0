// A large string, list or map stays in the bytes that it came in, which its copies share. So it
// costs its own size once, however many hold it and however many entries it has. Only what reads
// or writes those bytes needs this header: to all else it is a Value like any other.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "base/value.h"

namespace holdfast {

// Never changed once it is made, and safe to read from several threads.
class Value::Large {
 public:
  static constexpr size_t kSmallest = size_t{16} << 10U;

  Large() = default;
  Large(const Large&) = delete;
  Large& operator=(const Large&) = delete;
  virtual ~Large() = default;

  // Unpacks that one entry of a map.
  [[nodiscard]] virtual const Value* find(std::string_view key) const = 0;
  // As a plain Value, whose own large parts stay as they are.
  [[nodiscard]] virtual Value open() const = 0;
  // The same, kept.
  [[nodiscard]] const Value& opened() const {
    std::call_once(opening_, [this] { opened_ = open(); });
    return opened_;
  }

  std::shared_ptr<std::string> buffer;
  std::string_view packed;  // In the buffer, like the next.
  std::string_view text;
  Kind kind = Kind::kNil;
  size_t count = 0;  // Of bytes, items or entries.

 private:
  mutable std::once_flag opening_;
  mutable Value opened_;
};

// A part of a buffer as a string of its own. If nobody else holds the buffer, that is the buffer.
[[nodiscard]] std::string cut_out(std::shared_ptr<std::string> buffer, std::string_view part);

}  // namespace holdfast
