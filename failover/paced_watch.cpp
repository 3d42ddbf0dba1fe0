#include "failover/paced_watch.h"

#include <utility>

namespace holdfast::failover {
namespace {

// One that gets through shows that the port is full, and not dead.
constexpr unsigned kProbeAFullPortEvery = 4;

}  // namespace

PacedWatch::PacedWatch(Pace& pace, HealthOptions health, WorkerWatchOptions workers, uint64_t seed,
                       MonoTime now)
    : pace_(&pace),
      set_health_(health),
      set_workers_(workers),
      random_(seed),
      health_(pace.health(health, false), kRequestLane, now),
      workers_(pace.workers(workers), random_.next(), now),
      crowd_(random_.next()),
      interval_(pace.health(health, false).interval) {}

void PacedWatch::set_options(HealthOptions health, WorkerWatchOptions workers) {
  set_health_ = health;
  set_workers_ = workers;
}

void PacedWatch::follow(MonoTime now) {
  pace_->handle_time(now);
  if (lanes_ != kRequestLane && health_.verdict() == Verdict::kSuspect &&
      health_.silent() == kRequestLane) {
    pace_->handle_request_port_late(now);
  }
  const bool port_full = now < pace_->port_full_until();
  excuse_ends_at_ = port_full ? pace_->port_full_until() : kNever;
  const bool busy = crowd_.excuses() && !pace_->known_to_be_small();
  const bool was_excused = std::exchange(excused_, port_full || busy);
  if (was_excused && !excused_) workers_.handle_answer(now);

  const HealthOptions options = pace_->health(set_health_, excused_);
  health_.set_options(options, now);
  health_.set_lanes(spares_request_port() ? lanes_ ^ kRequestLane : lanes_);
  workers_.set_options(worker_options(), now);
  if (const auto round_trip = health_.round_trip()) crowd_.set_round_trip(*round_trip);

  // Those who were answered together would probe together for ever.
  const bool crowd_ended = std::exchange(was_crowded_, crowd_.crowded()) && !crowd_.crowded();
  const bool new_interval = std::exchange(interval_, options.interval) != options.interval;
  if ((crowd_ended || new_interval) && interval_ > 0s) {
    health_.check_at(now + random_.between(0s, interval_));
  }
}

bool PacedWatch::spares_request_port() const {
  return excused_ && lanes_ != kRequestLane && pace_->port_can_fill();
}

void PacedWatch::handle_heard(Lanes lanes, MonoTime now) {
  if ((lanes & kRequestLane) != 0) pace_->handle_request_port_heard();
  health_.handle_heard(lanes, now);
}

Lanes PacedWatch::handle_timeout(MonoTime now) {
  follow(now);
  const Lanes due = health_.handle_timeout(now);
  const bool spared = due != 0 && spares_request_port();
  follow(now);
  return spared && ++spared_probes_ % kProbeAFullPortEvery == 0 ? due | kRequestLane : due;
}

MonoTime PacedWatch::next_deadline() const {
  return std::min({health_.next_deadline(), crowd_.next_deadline(), excuse_ends_at_});
}

}  // namespace holdfast::failover
