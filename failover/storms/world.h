// What the minions of a simulated fleet share: time, two masters, and the counts.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "base/backoff.h"
#include "failover/storms/model_master.h"
#include "failover/storms/storm.h"

namespace holdfast::failover::storms {

class World {
 public:
  explicit World(const Setting& chosen)
      : setting(chosen), random(chosen.seed), masters(2, ModelMaster(chosen.tcp, chosen.cores)) {}

  [[nodiscard]] MonoTime now() const { return now_; }

  void at(MonoTime time, std::function<void()> event) {
    events_.push_back({std::max(time, now_), ++events_made_, std::move(event)});
    std::ranges::push_heap(events_, later);
  }

  // Until the time is up, or no minion is left to come back.
  void run_until(MonoTime limit, bool or_all_back = false) {
    while (!or_all_back || away > 0) {
      if (events_.empty() || events_.front().time > limit) {
        now_ = limit;
        return;
      }
      std::ranges::pop_heap(events_, later);
      const Event event = std::move(events_.back());
      events_.pop_back();
      now_ = event.time;
      event.happen();
    }
  }

  const Setting setting;
  Random random;
  std::vector<ModelMaster> masters;
  size_t away = 0;
  size_t false_alarms = 0;
  size_t renewals = 0;
  size_t pillars = 0;

 private:
  struct Event {
    MonoTime time;
    uint64_t number = 0;
    std::function<void()> happen;
  };

  static bool later(const Event& one, const Event& other) {
    return one.time != other.time ? one.time > other.time : one.number > other.number;
  }

  MonoTime now_{24h};
  uint64_t events_made_ = 0;
  std::vector<Event> events_;
};

}  // namespace holdfast::failover::storms
