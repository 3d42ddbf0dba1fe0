#include "failover/broker_watch.h"

#include <algorithm>

namespace holdfast::failover {
namespace {

constexpr int kProbesThroughABroker = 3;
constexpr Duration kSlowAnswerMemory = 1min;

}  // namespace

BrokerWatch::BrokerWatch(const HealthOptions& health, const WorkerWatchOptions& workers,
                         uint64_t seed, MonoTime now)
    : random_(seed) {
  set_options(health, workers, now);
}

void BrokerWatch::set_options(const HealthOptions& health, const WorkerWatchOptions& workers,
                              MonoTime now) {
  // 13 s at the default, which with the interval leaves 2 s of 20 for a failover.
  least_patience_ = workers.timeout * 13 / 30;
  // Beside that patience, a shorter interval than a second would gain little for its cost.
  const Duration interval = std::min(workers.interval, std::max<Duration>(health.interval, 1s));
  if (interval == interval_) return;
  interval_ = interval;
  wait_an_interval(now);
}

void BrokerWatch::wait_an_interval(MonoTime now) {
  if (gone_) return;
  asked_at_.reset();
  probes_ = 0;
  deadline_ = interval_ > 0s ? now + random_.between(interval_ * 9 / 10, interval_) : kNever;
}

void BrokerWatch::handle_answer(MonoTime now) {
  const Duration took = now - asked_at_.value_or(now);
  if (took >= slowest_answer_ || now - slowest_at_ > kSlowAnswerMemory) {
    slowest_answer_ = took;
    slowest_at_ = now;
  }
  wait_an_interval(now);
}

void BrokerWatch::handle_excuse(MonoTime now) {
  if (!asked_at_ || gone_) return;
  probes_ = 1;
  deadline_ = now + patience() / kProbesThroughABroker;
}

bool BrokerWatch::handle_timeout(MonoTime now) {
  if (now < deadline_) return false;
  const Duration step = patience() / kProbesThroughABroker;
  // If we were stopped ourselves, the silence proves nothing.
  if (!asked_at_ || now - deadline_ > step) {
    asked_at_ = now;
    probes_ = 0;
  }
  gone_ = probes_++ == kProbesThroughABroker;
  deadline_ = gone_ ? kNever : now + step;
  return !gone_;
}

Duration BrokerWatch::patience() const {
  return std::clamp(2 * slowest_answer_, least_patience_, 3 * least_patience_);
}

}  // namespace holdfast::failover
