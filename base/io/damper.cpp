#include "base/io/damper.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"

namespace holdfast::io {

Damper::Damper(Loop& loop, Duration settle, Duration longest_gap, std::function<void()> on_due)
    : settle_(settle), longest_gap_(longest_gap), gap_(settle), timer_(loop, std::move(on_due)) {}

void Damper::prompt() {
  if (timer_.running()) return;
  const MonoTime now = mono_now();
  gap_ = now - last_due_ > longest_gap_ ? settle_ : std::min(2 * gap_, longest_gap_);
  last_due_ = std::max(now + settle_, last_due_ + gap_);
  timer_.start_at(last_due_);
}

}  // namespace holdfast::io
