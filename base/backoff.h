#pragma once

#include <cstdint>

#include "base/time.h"

namespace holdfast {

// A seeded generator for jitter and simulation (SplitMix64). Never for keys or nonces.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t next();
  // In [0, bound); bound must not be 0.
  uint64_t below(uint64_t bound) { return next() % bound; }
  // In [low, high].
  Duration between(Duration low, Duration high);
  bool chance(double probability);

 private:
  uint64_t state_;
};

struct BackoffOptions {
  Duration first = 100ms;
  Duration cap = 5s;
  // The share of each delay that is drawn at random: 1 is full jitter, 0 none.
  double jitter = 1;

  bool operator==(const BackoffOptions&) const = default;
};

// Delays that double up to a cap.
class Backoff {
 public:
  explicit Backoff(BackoffOptions options = {}) : options_(options) {}

  Duration next(Random& random);
  void reset() { failures_ = 0; }
  [[nodiscard]] int failures() const { return failures_; }

 private:
  BackoffOptions options_;
  int failures_ = 0;
};

}  // namespace holdfast
