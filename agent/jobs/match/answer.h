#pragma once

#include <cstdint>

namespace holdfast::match {

// kUnknown is never a guess at either of the others: only Salt's own code, or facts that the
// caller did not have, can tell.
enum class Answer : uint8_t { kNo, kUnknown, kYes };

[[nodiscard]] constexpr Answer answer(bool yes) { return yes ? Answer::kYes : Answer::kNo; }

// Python's `or`, for operands that cannot raise.
constexpr Answer& operator|=(Answer& left, Answer right) {
  if (right > left) left = right;
  return left;
}

}  // namespace holdfast::match
