// The request connections to one master. Each carries one request at a time, because a master's
// refusal names no request, and on TCP a slow request holds up the rest of its connection.
//
// On ZeroMQ the first connection stays open and is probed. The others cannot probe one without a
// worker, so there none is kept for long enough to go stale.
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>

#include "agent/api/masters.h"
#include "agent/link/port_check.h"
#include "agent/link/traffic_meter.h"

namespace holdfast::link {

// Each lane has connections of its own, so that none waits for another.
enum class Lane : uint8_t {
  kUsual,
  kBulk,
  kAhead,  // questions that a job may never need the answer to
};

struct Exchange {
  using Outcome = tl::expected<Value, api::RequestError>;

  // Called when a connection is free, so that the key and the time in the envelope are fresh.
  std::function<Source()> make_envelope;
  std::function<void(Outcome)> done;
  Duration timeout{};
  Lane lane = Lane::kUsual;
  // Sign-ins and probes go first, and a full pool does not hold them up.
  bool urgent = false;
};

class RequestPool {
 public:
  static constexpr size_t kMostConnections = 6;  // and two for bulk
  static constexpr size_t kMostAhead = 16;
  static constexpr size_t kMostWaiting = 10'000;
  static constexpr size_t kBulkBytes = 65536;

  // None of these, and no exchange's `done`, may destroy the pool.
  struct Callbacks {
    // A probe of the request port was answered.
    std::function<void()> on_heard;
    std::function<void(const failover::Traffic&)> on_traffic;
    std::function<void(Duration)> on_round_trip;
    // A large message is making progress.
    std::function<void()> on_upload;
    std::function<void()> on_download;
    // A connection failed or stalled: time to check the others.
    std::function<void()> on_trouble;
    std::function<void(const Fault&)> on_lost;
    // How long a probe may go unanswered.
    std::function<Duration()> patience;
    // Whether a crowd would explain a connection that the master does not take.
    std::function<bool()> excused;
  };

  RequestPool(Context& context, std::unique_ptr<Connection> first, Callbacks callbacks);
  RequestPool(const RequestPool&) = delete;
  RequestPool& operator=(const RequestPool&) = delete;

  // The pool holds the exchange weakly: dropping it before it is sent takes it back.
  void submit(const std::shared_ptr<Exchange>& exchange);
  [[nodiscard]] bool full() const { return waiting_.size() >= kMostWaiting; }
  [[nodiscard]] const Peer& peer() const { return peer_; }
  // A large request has not been answered yet.
  [[nodiscard]] bool carrying_bulk() const;
  void probe();
  // Closes every connection. No callback comes after it.
  void close();

 private:
  struct Waiting {
    std::weak_ptr<Exchange> exchange;
    MonoTime deadline;
  };
  struct Slot {
    std::unique_ptr<Connection> connection;
    std::optional<Waiting> carrying;
    Lane lane = Lane::kUsual;
    MonoTime active_at;  // when it last made progress, or fell idle
    uint64_t acknowledged = 0;
    size_t backlog = 0;
    size_t received = 0;  // since the last sweep
    TrafficMeter meter;
  };
  using Slots = std::list<Slot>;

  [[nodiscard]] std::unique_ptr<Connection> connect(wire::Channel channel);
  Slots::iterator add_slot(Slots::iterator place, std::unique_ptr<Connection> connection);
  [[nodiscard]] std::optional<Slots::iterator> slot_for(const Exchange& exchange);
  void dispatch();
  void replied(Slots::iterator slot, Result<Value> message);
  void ended(Slots::iterator slot, const Fault& fault);
  void remove(Slots::iterator slot, api::RequestError error);
  void take_back(Slots::iterator slot);
  void sweep();
  [[nodiscard]] bool note_progress(Slot& slot, MonoTime now);
  [[nodiscard]] bool remove_one_overdue(MonoTime now, bool congested);
  [[nodiscard]] bool is_kept(Slots::const_iterator slot) const;
  [[nodiscard]] bool speaks_for_the_port(Slots::const_iterator slot) const;
  void schedule_sweep();

  Context& context_;
  Peer peer_;
  Callbacks callbacks_;
  Slots slots_;
  wire::Channel bulk_channel_ = wire::Channel::kBulk;
  std::deque<Waiting> waiting_;
  PortChecks checks_;
  io::Timer sweep_timer_;
};

}  // namespace holdfast::link
