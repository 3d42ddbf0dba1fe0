// How much of a master's time one minion may take, given how many others there are. One for each
// master; it outlives connections.
//
// The extension tells the fleet's size. Without it, a queue at a sign-in (see crowd.h) lengthens
// timeouts, but only for minutes: a stall or a slow pillar makes one in a fleet of any size. Only a
// port that stays too full to take probes teaches a size, which fades within hours. A fleet that is
// not known to be large gets the settings unchanged.
//
//   probes and renewals   are stretched, so that they cost the master under half a core
//   a sign-in             that the whole fleet makes is spread over the time that the master needs
//   timeouts              grow by the queue that is to be expected
//   a TCP request port    that takes no connection is given the time for all to sign in
#pragma once

#include <cstdint>
#include <optional>

#include "base/backoff.h"
#include "failover/crowd.h"
#include "failover/health.h"
#include "failover/worker_watch.h"

namespace holdfast::failover {

// What a master's extension has told of it. Zero is unknown.
struct Fleet {
  uint64_t size = 0;     // accepted keys
  uint64_t workers = 0;  // worker_threads

  bool operator==(const Fleet&) const = default;
};

// What may be paced. A value that the operator has set is not.
struct PaceOptions {
  bool probe_interval = true;
  bool probe_timeout = true;
  bool worker_interval = true;
  bool worker_timeout = true;
  bool renewals = true;
  bool sign_in_delay = true;
  bool sign_in_timeout = true;

  [[nodiscard]] static PaceOptions none() {
    return {false, false, false, false, false, false, false};
  }
  bool operator==(const PaceOptions&) const = default;
};

class Pace {
 public:
  static constexpr double kMostStretch = 24;
  static constexpr double kMostLearnedStretch = 8;
  static constexpr Duration kLearnedHalfLife = 1h;
  static constexpr Duration kQueueMemory = 10min;
  static constexpr Duration kLongestSpread = 1min;
  static constexpr Duration kLongestExpectedWait = 5min;
  // How long a master is waited for while it answers nothing else either. Stuck workers look the
  // same, and are to be left within two minutes.
  static constexpr Duration kLongestUnexplainedWait = 100s;
  // How much longer than usual, where there is a sign of a large fleet.
  static constexpr Duration kLongestQueue = 5min;

  explicit Pace(PaceOptions options = {}) : options_(options) {}

  void set_options(PaceOptions options) { options_ = options; }
  void set_fleet(Fleet fleet);
  // Whether each probe opens connections, as on TCP, which costs six times as much as a ping.
  void set_probes_connect(bool connect) { probes_connect_ = connect; }
  // Whether its name has another address, which a long wait would keep from being tried.
  void set_has_alternative(bool has) { has_alternative_ = has; }

  // Lets what was learned fade.
  void handle_time(MonoTime now);
  // `queue` is what Crowd has measured.
  void handle_signed_in(Duration queue, MonoTime now);
  void handle_unanswered();
  // A connection took a second SYN, or did not open.
  void handle_slow_connect(MonoTime now) { slow_connect_at_ = now; }
  // A connection is suspect, and only because of its request port.
  void handle_request_port_late(MonoTime now);
  void handle_request_port_heard() { port_heard_ = true; }
  // It could not be reached, or was left for another. So it goes for the others too, and the next
  // sign-in will be one of many.
  void handle_away() { alone_ = false; }

  // `new_key` says that the master has changed the key that all share. Attempts that fail before
  // they sign in keep their place.
  [[nodiscard]] Duration sign_in_delay(bool new_key, MonoTime now, Random& random);
  [[nodiscard]] Patience patience(Duration usual, MonoTime now) const;
  [[nodiscard]] HealthOptions health(HealthOptions set, bool crowded) const;
  // For BrokerWatch, whose probes reach a worker.
  [[nodiscard]] HealthOptions through_a_broker(HealthOptions set) const;
  [[nodiscard]] WorkerWatchOptions workers(WorkerWatchOptions set) const;
  // Until then the others' sign-ins may leave the request port no room for a probe.
  [[nodiscard]] MonoTime port_full_until() const { return port_full_until_; }
  [[nodiscard]] bool port_can_fill() const { return probes_connect_ && options_.probe_timeout; }
  [[nodiscard]] double renewal_stretch() const;
  // How much longer than usual a sign-in may hold up the next master.
  [[nodiscard]] Duration more_grace() const;
  // The extension says that the fleet is too small to be why the master is slow.
  [[nodiscard]] bool known_to_be_small() const;

 private:
  [[nodiscard]] double size() const;
  [[nodiscard]] bool met_a_queue() const;
  [[nodiscard]] double size_that_fits() const;
  [[nodiscard]] double stretch() const;
  [[nodiscard]] Duration time_for_a_full_port(MonoTime now) const;
  [[nodiscard]] Duration spread() const;
  [[nodiscard]] Duration expected_wait() const;
  [[nodiscard]] Duration time_for_all(Duration each) const;

  PaceOptions options_;
  Fleet fleet_;
  bool probes_connect_ = false;
  bool has_alternative_ = false;

  bool alone_ = false;
  std::optional<MonoTime> sign_in_at_;
  MonoTime last_storm_{};
  int unanswered_ = 0;
  std::optional<MonoTime> slow_connect_at_;
  MonoTime port_full_until_{};
  bool port_heard_ = true;  // since it was last taken to be full
  Duration queue_{};        // the longest of late
  MonoTime queue_met_at_{};
  double learned_size_ = 0;
  MonoTime faded_at_{};
};

}  // namespace holdfast::failover
