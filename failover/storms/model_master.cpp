#include "failover/storms/model_master.h"

#include <algorithm>

namespace holdfast::failover::storms {

void ModelMaster::set_state(State state) {
  state_ = state;
  ++run_;
  std::ranges::fill(workers_, MonoTime());
  requests_ = publishes_ = {};
}

std::optional<MonoTime> ModelMaster::connect(Port port, MonoTime now) {
  constexpr size_t kBacklog = 128;
  if (state_ != State::kUp) return std::nullopt;
  if (!tcp_) return now;
  Listener& listener = port == Port::kRequests ? requests_ : publishes_;
  while (!listener.backlog.empty() && listener.backlog.front() <= now) listener.backlog.pop_front();
  if (listener.backlog.size() >= kBacklog) return std::nullopt;
  return listener.backlog.emplace_back(work(listener.free_at, kAcceptWork, now));
}

MonoTime ModelMaster::sign_in(MonoTime now) {
  ++sign_ins_;
  return tcp_ ? work(requests_.free_at, kSignInWork, now) : request(kSignInWork, now);
}

MonoTime ModelMaster::request(Duration cost, MonoTime now) {
  const MonoTime forwarded = tcp_ ? work(requests_.free_at, kForwardWork, now) : now;
  const MonoTime done = work(workers_[next_worker_++ % workers_.size()], cost, forwarded);
  longest_queue_ = std::max(longest_queue_, done - now);
  return done;
}

MonoTime ModelMaster::work(MonoTime& free_at, Duration cost, MonoTime now) {
  cpu_ += cost;
  free_at = std::max(free_at, now) + cost;
  longest_queue_ = std::max(longest_queue_, free_at - now);
  return free_at;
}

Duration ModelMaster::time_for(size_t sign_ins, size_t requests, Duration their_work) const {
  const Duration signing = kSignInWork * static_cast<int64_t>(sign_ins);
  const auto cores = static_cast<int64_t>(workers_.size());
  if (!tcp_) return (signing + their_work) / cores;
  return std::max(their_work / cores, signing + kForwardWork * static_cast<int64_t>(requests));
}

void ModelMaster::clear_counts() {
  cpu_ = longest_queue_ = 0s;
  sign_ins_ = 0;
}

}  // namespace holdfast::failover::storms
