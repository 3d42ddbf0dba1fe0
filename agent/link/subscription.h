// The publish connection to one master, and each transport's way to tell that it works.
//
// ZeroMQ: the stream is ordered, so the answer to a ping shows that all before it was taken in.
// TCP: nothing is ever answered. A spare connection shows that the publisher's loop runs, and the
// acknowledgement of an ignored frame that this flow still reaches the other side.
// ZeroMQ on a metered line: as TCP, since ZMTP 2.0 has no ping.
// WebSocket: as TCP, until the answer to a first ping shows that this publisher gives any.
#pragma once

#include <functional>

#include "agent/link/port_check.h"
#include "agent/link/traffic_meter.h"

namespace holdfast::link {

class Subscription {
 public:
  // None may destroy the subscription.
  struct Callbacks {
    std::function<void()> on_live;
    std::function<void(Result<Value>)> on_envelope;
    // A probe of the publisher was answered.
    std::function<void()> on_publisher_heard;
    std::function<void(const failover::Traffic&)> on_traffic;
    std::function<void(Duration)> on_round_trip;
    // After finish(): nothing more is on its way.
    std::function<void()> on_finished;
    std::function<void(const Fault&)> on_lost;
    // The master has sent a heartbeat, which the peer's Line now knows.
    std::function<void()> on_heartbeat = [] {};
  };

  Subscription(Context& context, const Peer& peer, const wire::Identity& identity,
               const wire::SealKey& shared, Callbacks callbacks);
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;

  void probe_publisher();
  // Without a ping that is sure to be answered.
  void probe_flow();
  // A broker passes a new topic on. If its connection to the master is dead, that write shows it.
  void prod_broker();
  [[nodiscard]] bool flow_acknowledged() const;
  [[nodiscard]] bool downloading(MonoTime now) const { return meter_.in_a_slow_message(now); }
  [[nodiscard]] bool has_ping() const { return has_ping_; }
  // Known once it is live.
  [[nodiscard]] bool to_broker() const { return connection_ && connection_->to_broker(); }
  [[nodiscard]] std::string_view doubt() const { return connection_ ? connection_->doubt() : ""; }
  [[nodiscard]] std::optional<api::Trail> trail() const {
    return connection_ ? connection_->trail() : std::nullopt;
  }
  void keep_trail(Duration interval) {
    if (connection_ && !finishing_since_) connection_->keep_trail(interval);
  }
  // Ends the subscription without losing a publish that is on its way.
  void finish();
  // No callback comes after it.
  void close();

 private:
  void answered(Duration round_trip);

  Context& context_;
  Callbacks callbacks_;
  bool has_ping_;
  std::optional<Connection> connection_;
  TrafficMeter meter_;
  PortChecks checks_;
  io::Timer admission_;
  bool live_ = false;
  std::optional<MonoTime> finishing_since_;
};

}  // namespace holdfast::link
