#include "failover/pace.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace holdfast::failover {
namespace {

// A master's CPU for one minion, as docs/fleet.md has it.
constexpr Duration kSignInCost = 12ms;
constexpr Duration kComebackCost = 35ms;
// How many minions a master can have at the default intervals for 0.45 of a core.
constexpr double kFleetOnConnections = 2'500;
constexpr double kFleetBehindBrokers = 2'000;
constexpr double kFleetOnPings = 15'000;
constexpr uint64_t kSmallFleetForAWorker = 50;
// The usual timeouts allow for a queue this long, and a spread this short gains nothing.
constexpr Duration kUsualQueue = 5s;
constexpr Duration kNeedlessSpread = 1s;
// The connections that may wait at a TCP master's port. It drops further ones without a word.
constexpr double kListenBacklog = 128;
constexpr int kFewMinions = 20;
constexpr Duration kSlowConnectMemory = 10min;
constexpr int kMostTimeoutDoublings = 3;
constexpr double kMostTimeoutStretch = 3;
constexpr double kTimeoutStretchInACrowd = 5;

Duration times(Duration duration, double factor) {
  return std::chrono::round<Duration>(duration * factor);
}

}  // namespace

void Pace::set_fleet(Fleet fleet) {
  fleet_ = fleet;
  if (fleet.size != 0 && size() <= kListenBacklog) port_full_until_ = {};
}

// In steps, since each change of the options starts the watches anew.
void Pace::handle_time(MonoTime now) {
  if (now - queue_met_at_ >= kQueueMemory) queue_ = 0s;
  const auto half_lives = (now - faded_at_) / kLearnedHalfLife;
  faded_at_ += half_lives * kLearnedHalfLife;
  learned_size_ /= std::exp2(static_cast<double>(half_lives));
  if (learned_size_ <= kListenBacklog) learned_size_ = 0;
}

void Pace::handle_signed_in(Duration queue, MonoTime now) {
  handle_time(now);
  if (queue >= queue_) {
    queue_ = queue;
    queue_met_at_ = now;
  }
  if (sign_in_at_) last_storm_ = now;
  alone_ = port_heard_ = true;
  sign_in_at_.reset();
  unanswered_ = 0;
}

void Pace::handle_request_port_late(MonoTime now) {
  const Duration allowed = time_for_a_full_port(now);
  // A port that has taken no connection in all that time is not merely full.
  if (allowed == 0s || !std::exchange(port_heard_, false)) return;
  port_full_until_ = now + allowed;
  // A lossy link looks the same, so the master must have been seen to have a queue.
  if (!met_a_queue()) return;
  // With no storm to explain it, the probes themselves fill it.
  const bool at_rest = now - last_storm_ > kLongestExpectedWait;
  const double least = at_rest ? 2 * std::max(size(), size_that_fits()) : 4 * kListenBacklog;
  learned_size_ = std::min(std::max(learned_size_, least), kMostLearnedStretch * size_that_fits());
  faded_at_ = now;
}

void Pace::handle_unanswered() { unanswered_ = std::min(unanswered_ + 1, kMostTimeoutDoublings); }

Duration Pace::sign_in_delay(bool new_key, MonoTime now, Random& random) {
  if (alone_ && !new_key) return 0s;
  if (!sign_in_at_) sign_in_at_ = now + random.between(0s, spread());
  return std::max<Duration>(0s, *sign_in_at_ - now);
}

Patience Pace::patience(Duration usual, MonoTime now) const {
  if (!options_.sign_in_timeout) return {usual, usual};
  // An echo can overtake a sign-in that is not lost, where sign-ins have workers of their own.
  const int doublings = known_to_be_small() ? 0 : unanswered_;
  const Duration least =
      usual * (1 << doublings) + std::max(expected_wait(), time_for_a_full_port(now));
  if (has_alternative_) return {least, least};
  return {least, least > usual ? least + kLongestQueue : std::max(least, kLongestUnexplainedWait)};
}

HealthOptions Pace::health(HealthOptions set, bool crowded) const {
  if (options_.probe_interval) set.interval = times(set.interval, stretch());
  if (options_.probe_timeout) {
    set.shortest_timeout =
        times(set.shortest_timeout,
              crowded ? kTimeoutStretchInACrowd : std::min(stretch(), kMostTimeoutStretch));
  }
  return set;
}

HealthOptions Pace::through_a_broker(HealthOptions set) const {
  const double factor = std::clamp(size() / kFleetBehindBrokers, 1.0, kMostStretch);
  if (options_.probe_interval) set.interval = times(set.interval, factor);
  return set;
}

WorkerWatchOptions Pace::workers(WorkerWatchOptions set) const {
  if (options_.worker_interval) set.interval = times(set.interval, stretch());
  if (options_.worker_timeout) set.timeout += expected_wait();
  return set;
}

// A renewal is a sign-in and guards against a rare fault, so it gives way twice as fast.
double Pace::renewal_stretch() const { return options_.renewals ? 2 * stretch() - 1 : 1; }

Duration Pace::more_grace() const {
  return spread() + (options_.sign_in_timeout ? expected_wait() : 0s);
}

bool Pace::known_to_be_small() const {
  return fleet_.size != 0 &&
         fleet_.size / std::max<uint64_t>(1, fleet_.workers) < kSmallFleetForAWorker;
}

double Pace::size() const {
  return fleet_.size != 0 ? static_cast<double>(fleet_.size) : learned_size_;
}

bool Pace::met_a_queue() const { return queue_ > kFewMinions * kSignInCost; }

double Pace::size_that_fits() const {
  return probes_connect_ ? kFleetOnConnections : kFleetOnPings;
}

double Pace::stretch() const { return std::clamp(size() / size_that_fits(), 1.0, kMostStretch); }

// One process makes all the sign-ins there, however many workers there are.
Duration Pace::time_for_a_full_port(MonoTime now) const {
  if (!port_can_fill()) return 0s;
  if (fleet_.size != 0) {
    if (size() <= kListenBacklog) return 0s;
    return times(2 * kSignInCost, std::min(size(), kLongestExpectedWait / (2.0 * kSignInCost)));
  }
  const bool was_slow = slow_connect_at_ && now - *slow_connect_at_ < kSlowConnectMemory;
  // A slow connection alone is also what a lost packet, slow DNS or a master's reboot gives.
  const bool full = (was_slow && met_a_queue()) || queue_ > times(kSignInCost, kListenBacklog);
  return full || size() > kListenBacklog ? kLongestExpectedWait : 0s;
}

// A master seldom has more cores than workers, so this leaves none of them idle.
Duration Pace::spread() const {
  if (!options_.sign_in_delay) return 0s;
  return std::clamp<Duration>(time_for_all(kSignInCost) - kNeedlessSpread, 0s, kLongestSpread);
}

Duration Pace::expected_wait() const {
  const Duration queue = fleet_.size != 0 ? time_for_all(kComebackCost)
                                          : std::max(2 * queue_, times(2 * kSignInCost, size()));
  return std::clamp<Duration>(queue - kUsualQueue, 0s, kLongestExpectedWait);
}

Duration Pace::time_for_all(Duration each) const {
  constexpr uint64_t kMostForAWorker = 1'000'000;
  const uint64_t share = fleet_.size / std::max<uint64_t>(1, fleet_.workers);
  return each * static_cast<int64_t>(std::min(share, kMostForAWorker));
}

}  // namespace holdfast::failover
