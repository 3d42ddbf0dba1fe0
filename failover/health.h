// Whether the connections to one master still work. Only an answer proves life.
//
// Every interval a round begins and each lane is probed; the round ends when all have been heard.
//   a quarter        overdue, though not before the measured round trips make an answer late
//   half a timeout   the silent lanes are probed again, and at each half after that
//   one timeout      suspect
//   two timeouts     dead, for good
// On a metered line, most scheduled rounds leave out the lanes that are costly to probe.
// The timeout follows the round trips, as in RFC 6298, and never falls below a floor.
//
// Bytes that the master would have sent anyway prove one direction. They answer a probe only
// together with its acknowledgement. Without that, a download can only put off the verdict.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/alive_interval.h"
#include "base/time.h"

namespace holdfast::failover {

struct HealthOptions {
  Duration interval = kAliveInterval;  // 0 schedules no rounds; check_at still begins one
  Duration shortest_timeout = 1s;
  int full_round_every = 1;

  bool operator==(const HealthOptions&) const = default;
};

enum class Verdict { kWell, kSuspect, kDead };

// A set of things that fail separately, one bit each.
using Lanes = uint8_t;

// What one read of a connection brought.
struct Traffic {
  static constexpr size_t kHeartbeatBytes = 64;

  size_t bytes = 0;
  // How much had come, before this read, of the message that it continues, and since when.
  size_t unfinished_before = 0;
  Duration unfinished_for{};
  // Since the last probe, the peer has acknowledged bytes of ours on this connection.
  bool acknowledged = false;

  // A proxy that swallows acknowledges too, so heartbeats must count for nothing.
  [[nodiscard]] bool more_than_a_heartbeat() const { return bytes > kHeartbeatBytes; }
};

class Health {
 public:
  static constexpr Duration kLongestTimeout = 30s;
  // How long our own traffic can excuse a silent lane.
  static constexpr Duration kLongestExcuse = 60s;
  // Less than this in flight delays no probe.
  static constexpr size_t kCongestingBytes = 8192;

  Health(HealthOptions options, Lanes lanes, MonoTime now);

  void set_options(HealthOptions options, MonoTime now);
  void set_lanes(Lanes lanes);
  void set_costly(Lanes lanes) { costly_ = lanes; }

  // A probe of these lanes was answered.
  void handle_heard(Lanes lanes, MonoTime now);
  // Bytes came on the connection that these lanes stand for.
  void handle_traffic(Lanes lanes, const Traffic& traffic, MonoTime now);
  void handle_round_trip(Duration sample);
  // A large transfer is making progress on this path, so probes may be queued behind it.
  void handle_upload(MonoTime now) { excuse(now); }
  void handle_download(MonoTime now);
  // Begins a full round at that time, or after the one that is running.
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
  void excuse(MonoTime now);
  [[nodiscard]] Lanes begin_round();
  [[nodiscard]] Duration longest_usual_answer() const;

  HealthOptions options_;
  Lanes lanes_;
  Lanes costly_ = 0;
  int cheap_rounds_ = 0;  // since the last full one
  Lanes silent_ = 0;      // not 0 while a round runs
  int steps_ = 0;         // half timeouts that have passed in this round
  bool late_ = false;
  MonoTime round_began_;
  MonoTime excusable_until_{};
  MonoTime late_at_ = kNever;
  MonoTime next_step_ = kNever;
  MonoTime check_at_ = kNever;
  MonoTime last_well_;
  MonoTime downloading_until_{};
  // The bytes of the last half timeout.
  size_t recent_bytes_ = 0;
  MonoTime recent_since_{};
  std::optional<Duration> smoothed_;
  Duration deviation_{};
};

}  // namespace holdfast::failover
