#include "failover/worker_watch.h"

namespace holdfast::failover {

WorkerWatch::WorkerWatch(WorkerWatchOptions options, uint64_t seed, MonoTime now)
    : options_(options), random_(seed) {
  handle_answer(now);
}

void WorkerWatch::set_options(WorkerWatchOptions options, MonoTime now) {
  if (options == options_) return;
  options_ = options;
  handle_answer(now);
}

void WorkerWatch::handle_answer(MonoTime now) {
  if (stuck_) return;
  probes_ = 0;
  const Duration interval = options_.interval;
  deadline_ =
      interval > 0s ? now + random_.between(interval * 13 / 14, interval * 15 / 14) : kNever;
}

bool WorkerWatch::handle_timeout(MonoTime now) {
  constexpr int kProbes = 3;
  if (now < deadline_) return false;
  const Duration step = options_.timeout / kProbes;
  // If we were stopped ourselves, the silence proves nothing.
  if (now - deadline_ > step) probes_ = 0;
  stuck_ = probes_++ == kProbes;
  deadline_ = stuck_ ? kNever : now + random_.between(step, step * 4 / 3);
  return !stuck_;
}

}  // namespace holdfast::failover
