// One connection's Health and WorkerWatch, kept at the pace of its master.
//
// While a crowd excuses the master, its workers are not judged, and nor is a request port that is
// probed by connecting to it. The publisher always is, so a master that is gone is still noticed.
#pragma once

#include "failover/pace.h"

namespace holdfast::failover {

inline constexpr Lanes kRequestLane = 1;

class PacedWatch {
 public:
  // The pace outlives it.
  PacedWatch(Pace& pace, HealthOptions health, WorkerWatchOptions workers, uint64_t seed,
             MonoTime now);

  // As they are configured.
  void set_options(HealthOptions health, WorkerWatchOptions workers);
  void set_lanes(Lanes lanes) { lanes_ = lanes; }
  // Call it after whatever may have changed the crowd or the pace.
  void follow(MonoTime now);
  void handle_heard(Lanes lanes, MonoTime now);
  // Gives the lanes to probe. The workers' and the crowd's timeouts are the caller's to handle.
  [[nodiscard]] Lanes handle_timeout(MonoTime now);

  // Not the workers' either.
  [[nodiscard]] MonoTime next_deadline() const;
  [[nodiscard]] bool excused() const { return excused_; }
  [[nodiscard]] Duration interval() const { return interval_; }
  [[nodiscard]] WorkerWatchOptions worker_options() const { return pace_->workers(set_workers_); }

  [[nodiscard]] Health& health() { return health_; }
  [[nodiscard]] const Health& health() const { return health_; }
  [[nodiscard]] WorkerWatch& workers() { return workers_; }
  [[nodiscard]] const WorkerWatch& workers() const { return workers_; }
  [[nodiscard]] Crowd& crowd() { return crowd_; }
  [[nodiscard]] const Crowd& crowd() const { return crowd_; }

 private:
  [[nodiscard]] bool spares_request_port() const;

  Pace* pace_;
  HealthOptions set_health_;
  WorkerWatchOptions set_workers_;
  Random random_;
  Health health_;
  WorkerWatch workers_;
  Crowd crowd_;
  Lanes lanes_ = kRequestLane;
  Duration interval_;
  bool excused_ = false;
  bool was_crowded_ = false;
  MonoTime excuse_ends_at_ = kNever;
  unsigned spared_probes_ = 0;
};

}  // namespace holdfast::failover
