// A master as queues with the measured costs. It does all that it is asked, in order.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "base/time.h"

namespace holdfast::failover::storms {

// The master's CPU. They add up to the figures of docs/fleet.md: 18 ms for a new key with one job,
// 35 ms for coming back, 140 ms with pillar, and at rest 0.3 and 1.7 cores for 10,000.
inline constexpr Duration kSignInWork = 12ms;
inline constexpr Duration kProofWork = 1500us;
inline constexpr Duration kEchoWork = 500us;
inline constexpr Duration kEventWork = 7ms;
inline constexpr Duration kPillarWork = 105ms;
inline constexpr Duration kPingWork = 48us;
inline constexpr Duration kAcceptWork = 240us;
inline constexpr Duration kForwardWork = 500us;

enum class Port { kRequests, kPublishes };

// On ZeroMQ the workers take turns, and connections and pings never wait. On TCP, as in Salt 3008,
// one process takes each port's connections, and that of the request port also makes every sign-in
// and forwards every other request. While 128 connections wait for it, further ones get no answer.
class ModelMaster {
 public:
  enum class State { kUp, kStopped, kCutOff };

  ModelMaster(bool tcp, size_t cores) : tcp_(tcp), workers_(cores) {}

  // Connections of an earlier run are gone.
  void set_state(State state);
  // When the process has got to the connection; nothing if the SYN is dropped.
  [[nodiscard]] std::optional<MonoTime> connect(Port port, MonoTime now);
  // These two give the time of the answer.
  [[nodiscard]] MonoTime sign_in(MonoTime now);
  [[nodiscard]] MonoTime request(Duration work, MonoTime now);

  // The least time in which it could do so many sign-ins and other requests.
  [[nodiscard]] Duration time_for(size_t sign_ins, size_t requests, Duration their_work) const;
  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] int run() const { return run_; }
  [[nodiscard]] Duration cpu() const { return cpu_; }
  [[nodiscard]] size_t sign_ins() const { return sign_ins_; }
  [[nodiscard]] Duration longest_queue() const { return longest_queue_; }
  void clear_counts();

 private:
  struct Listener {
    MonoTime free_at{};
    std::deque<MonoTime> backlog;
  };

  MonoTime work(MonoTime& free_at, Duration cost, MonoTime now);

  bool tcp_;
  State state_ = State::kUp;
  int run_ = 0;
  std::vector<MonoTime> workers_;  // when each is free
  size_t next_worker_ = 0;
  Listener requests_;
  Listener publishes_;
  Duration cpu_{};
  size_t sign_ins_ = 0;
  Duration longest_queue_{};
};

}  // namespace holdfast::failover::storms
