#pragma once

#include "base/time.h"

namespace holdfast {

// The next multiple of `interval`. Routine tasks that keep to it share one wake-up, and most of
// what a wake-up costs an idle daemon is its cold caches.
[[nodiscard]] constexpr MonoTime next_beat(MonoTime now, Duration interval) {
  // A timer may fire a little early.
  const Duration since = now.time_since_epoch() + 2ms;
  return MonoTime((since / interval + 1) * interval);
}

static_assert(next_beat(MonoTime(31s), 30s) == MonoTime(60s));
static_assert(next_beat(MonoTime(60s - 1ms), 30s) == MonoTime(90s));

}  // namespace holdfast
