#include "agent/spool/pacer.h"

#include <algorithm>

namespace holdfast::spool {
namespace {

// The path's own delay is taken to be the quickest answer so far, but at most this: in a stampede
// even the first answer has queued.
constexpr Uptime kLongestPath = std::chrono::milliseconds(800);
// Waits below this are a healthy master's ordinary jitter.
constexpr Uptime kHarmlessWait = std::chrono::milliseconds(100);
// A large message on a 1 Mbit/s link is slow through no fault of the master.
constexpr std::int64_t kSlowLinkBytesPerMs = 125;
constexpr int kRestPerWait = 9;
constexpr int kSmoothing = 4;
constexpr Duration kShortestRest = 50ms;

}  // namespace

void Pacer::sent(Uptime now, double rate) {
  if (rate <= 0) return;
  // Timers tick in milliseconds. The slack keeps their rounding from lowering a high rate.
  const Duration earliest = now - Uptime(1);
  ready_at_ = std::max(ready_at_, earliest) + from_seconds(1 / rate);
}

void Pacer::answered(Uptime now, Uptime took, std::int64_t bytes) {
  failures_.reset();
  quickest_ = std::min({quickest_, took, kLongestPath});
  const Uptime wait = took - quickest_ - kHarmlessWait - Uptime(bytes / kSlowLinkBytesPerMs);
  const Duration wanted = std::clamp(wait * kRestPerWait, Uptime(0), kLongestRest * 2 / 3);
  // News of the queue is as old as the rest is long. Following it at once would make a fleet swing
  // between a stampede and silence.
  rest_ += (wanted - rest_) / kSmoothing;
  if (rest_ < kShortestRest) {
    rest_ = {};
    window_ = std::min(window_ + 1, kMaxWindow);
    return;
  }
  window_ = 1;
  ready_at_ = std::max(ready_at_, now + random_.between(rest_ / 2, rest_ * 3 / 2));
}

void Pacer::failed(Uptime now) {
  window_ = 1;
  ready_at_ = std::max(ready_at_, now + failures_.next(random_));
}

Uptime Pacer::ready_at() const { return std::chrono::ceil<Uptime>(ready_at_); }

}  // namespace holdfast::spool
