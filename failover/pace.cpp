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
constexpr double kFewMinions = 20;
constexpr Duration kSlowConnectMemory = 10min;
constexpr int kMostTimeoutDoublings = 3;
constexpr double kMostTimeoutStretch = 3;
constexpr double kTimeoutStretchInACrowd = 5;

Duration times(Duration duration, double factor) {
  return std::chrono::round<Duration>(duration * factor);
}

}  // namespace

void Pace::handle_signed_in(Duration queue, MonoTime now) {
  const double half_lives =
      to_seconds(now - std::exchange(faded_at_, now)) / to_seconds(kLearnedHalfLife);
  learned_size_ =
      std::max(learned_size_ / std::exp2(half_lives), to_seconds(queue) / to_seconds(kSignInCost));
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
  // With no storm to explain it, the probes themselves fill it. But a lossy link looks the same,
  // so the master must have been seen to have a queue.
  if (now - last_storm_ > kLongestExpectedWait && learned_size_ > kFewMinions) {
    learned_size_ = 2 * std::max(size(), size_that_fits());
  }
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
  const Duration least =
      usual * (1 << unanswered_) + std::max(expected_wait(), time_for_a_full_port(now));
  return {least, has_alternative_ ? least : least + kLongestQueue};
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
  if (fleet_.size != 0) return static_cast<double>(fleet_.size);
  return std::min(learned_size_, kMostLearnedStretch * size_that_fits());
}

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
  return was_slow || size() > kListenBacklog ? kLongestExpectedWait : 0s;
}

// A master seldom has more cores than workers, so this leaves none of them idle.
Duration Pace::spread() const {
  if (!options_.sign_in_delay) return 0s;
  return std::clamp<Duration>(time_for_all(kSignInCost) - kNeedlessSpread, 0s, kLongestSpread);
}

Duration Pace::expected_wait() const {
  const Duration queue =
      fleet_.size != 0 ? time_for_all(kComebackCost) : times(2 * kSignInCost, size());
  return std::clamp<Duration>(queue - kUsualQueue, 0s, kLongestExpectedWait);
}

Duration Pace::time_for_all(Duration each) const {
  constexpr uint64_t kMostForAWorker = 1'000'000;
  const uint64_t share = fleet_.size / std::max<uint64_t>(1, fleet_.workers);
  return each * static_cast<int64_t>(std::min(share, kMostForAWorker));
}

}  // namespace holdfast::failover
