// Whether a master's workers still answer. A probe of them costs the master a hundred times as
// much as a ping, and a busy master must not be left by a whole fleet, so this is slow on purpose.
//
//   an interval with no request answered   a probe
//   each third of the timeout              another, in case the first met the one stuck worker
//   the timeout                            stuck, for good
#pragma once

#include "base/backoff.h"
#include "base/time.h"

namespace holdfast::failover {

struct WorkerWatchOptions {
  Duration interval = 70s;  // 0 for no probes; each is up to a fourteenth longer or shorter
  Duration timeout = 30s;   // each is up to a third longer

  bool operator==(const WorkerWatchOptions&) const = default;
};

class WorkerWatch {
 public:
  WorkerWatch(WorkerWatchOptions options, uint64_t seed, MonoTime now);

  void set_options(WorkerWatchOptions options, MonoTime now);
  void handle_answer(MonoTime now);
  // True if a probe is to be sent.
  [[nodiscard]] bool handle_timeout(MonoTime now);

  [[nodiscard]] MonoTime next_deadline() const { return deadline_; }
  [[nodiscard]] bool stuck() const { return stuck_; }

 private:
  WorkerWatchOptions options_;
  Random random_;
  MonoTime deadline_ = kNever;
  int probes_ = 0;
  bool stuck_ = false;
};

}  // namespace holdfast::failover
