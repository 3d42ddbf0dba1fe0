// Whether the connections to one master still work. Only an answer proves life.
//
// Every interval a round begins and each lane is probed; the round ends when all have been heard.
//   a quarter        overdue, though not before the measured round trips make an answer late
//   half a timeout   the silent lanes are probed again, and at each half after that
//   one timeout      suspect
//   two timeouts     dead, for good
// The timeout follows the round trips, as in RFC 6298, and never falls below a floor.
#pragma once

#include <cstdint>
#include <optional>

#include "base/time.h"

namespace holdfast::failover {

struct HealthOptions {
  Duration interval = 5s;  // 0 schedules no rounds; check_at still begins one
  Duration shortest_timeout = 1s;

  bool operator==(const HealthOptions&) const = default;
};

enum class Verdict { kWell, kSuspect, kDead };

// A set of things that fail separately, one bit each.
using Lanes = uint8_t;

class Health {
 public:
  static constexpr Duration kLongestTimeout = 30s;
  // How long our own traffic can excuse a silent lane.
  static constexpr Duration kLongestExcuse = 60s;

  Health(HealthOptions options, Lanes lanes, MonoTime now);

  void set_options(HealthOptions options) { options_ = options; }
  void set_lanes(Lanes lanes);

  void handle_heard(Lanes lanes, MonoTime now);
  void handle_round_trip(Duration sample);
  // A large transfer is making progress on this path, so probes may be queued behind it.
  void handle_congestion(MonoTime now);
  // Begins a round at that time, or after the one that is running.
  void check_at(MonoTime time);
  // Gives the lanes to probe.
  [[nodiscard]] Lanes handle_timeout(MonoTime now);

  [[nodiscard]] MonoTime next_deadline() const;
  [[nodiscard]] Verdict verdict() const;
  // No verdict yet, but worth a look at the name.
  [[nodiscard]] bool overdue() const { return silent_ != 0 && (steps_ > 0 || late_); }
  [[nodiscard]] Lanes silent() const { return silent_; }
  // When all lanes were last known to work.
  [[nodiscard]] MonoTime last_well() const { return last_well_; }
  [[nodiscard]] std::optional<Duration> round_trip() const { return smoothed_; }
  [[nodiscard]] Duration timeout() const;

 private:
  [[nodiscard]] Duration longest_usual_answer() const;

  HealthOptions options_;
  Lanes lanes_;
  Lanes silent_ = 0;  // not 0 while a round runs
  int steps_ = 0;     // half timeouts that have passed in this round
  bool late_ = false;
  MonoTime round_began_;
  MonoTime late_at_ = kNever;
  MonoTime next_step_ = kNever;
  MonoTime check_at_ = kNever;
  MonoTime last_well_;
  std::optional<Duration> smoothed_;
  Duration deviation_{};
};

}  // namespace holdfast::failover
