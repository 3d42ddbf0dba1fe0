#include "base/backoff.h"

#include <algorithm>

namespace holdfast {

uint64_t Random::next() {
  uint64_t mixed = state_ += 0x9E3779B97F4A7C15U;
  mixed = (mixed ^ (mixed >> 30U)) * 0xBF58476D1CE4E5B9U;
  mixed = (mixed ^ (mixed >> 27U)) * 0x94D049BB133111EBU;
  return mixed ^ (mixed >> 31U);
}

Duration Random::between(Duration low, Duration high) {
  if (high <= low) return low;
  return low + Duration(below(static_cast<uint64_t>((high - low).count()) + 1));
}

bool Random::chance(double probability) {
  return static_cast<double>(next() >> 11U) * 0x1p-53 < probability;
}

Duration Backoff::next(Random& random) {
  constexpr int kMostDoublings = 40;
  Duration ceiling = options_.first;
  for (int i = 0; i < failures_ && ceiling < options_.cap; ++i) ceiling *= 2;
  ceiling = std::min(ceiling, options_.cap);
  failures_ = std::min(failures_ + 1, kMostDoublings);
  return random.between(from_seconds(to_seconds(ceiling) * (1 - options_.jitter)), ceiling);
}

}  // namespace holdfast
