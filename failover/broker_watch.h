// Whether there is still a master behind a ZeroMQ broker. The broker answers every ping itself, so
// only a worker's answer tells, and a master that is merely busy gives none for a while either.
// So the probe goes early, and nearly all of the time allowed is spent in waiting for it.
//
//   an interval with no request answered   a probe
//   each third of the patience             another, in case the first met the one busy worker
//   the patience                           gone, for good
// The patience grows with the time that the master has lately taken to answer.
#pragma once

#include <optional>

#include "base/backoff.h"
#include "failover/health.h"
#include "failover/worker_watch.h"

namespace holdfast::failover {

class BrokerWatch {
 public:
  BrokerWatch(const HealthOptions& health, const WorkerWatchOptions& workers, uint64_t seed,
              MonoTime now);

  void set_options(const HealthOptions& health, const WorkerWatchOptions& workers, MonoTime now);
  void handle_answer(MonoTime now);
  // Something explains the wait, or shows that the master runs. That is no answer: the patience
  // begins again, and WorkerWatch sets the limit.
  void handle_excuse(MonoTime now);
  // True if a probe is to be sent.
  [[nodiscard]] bool handle_timeout(MonoTime now);

  [[nodiscard]] MonoTime next_deadline() const { return deadline_; }
  [[nodiscard]] bool gone() const { return gone_; }
  [[nodiscard]] Duration patience() const;

 private:
  void wait_an_interval(MonoTime now);

  Duration interval_{};  // 0 for no probes
  Duration least_patience_{};
  Random random_;
  MonoTime deadline_ = kNever;
  std::optional<MonoTime> asked_at_;
  int probes_ = 0;
  Duration slowest_answer_{};
  MonoTime slowest_at_{};
  bool gone_ = false;
};

}  // namespace holdfast::failover
