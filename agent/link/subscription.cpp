#include "agent/link/subscription.h"

#include "agent/wire/messages.h"
#include "base/clock.h"

namespace holdfast::link {
namespace {

// A 3008 publisher on TCP looks only every 50 ms whether a TLS handshake is over. Until then it
// sends that connection no job, though it answers a spare one.
constexpr Duration kTlsAdmission = 100ms;

}  // namespace

Subscription::Subscription(Context& context, const Peer& peer, const wire::Identity& identity,
                           const wire::SealKey& shared, Callbacks callbacks)
    : context_(context),
      callbacks_(std::move(callbacks)),
      has_ping_(peer.has_publish_ping()),
      admission_(context.loop, [this] { probe_publisher(); }) {
  const auto on_end = [this](const Fault& fault) {
    if (!finishing_since_ || has_ping_) return callbacks_.on_lost(fault);
    close();
    callbacks_.on_finished();
  };
  const auto on_bytes = [this](size_t bytes) {
    if (connection_) callbacks_.on_traffic(meter_.measure(*connection_, bytes));
  };
  const auto on_message = [this](Result<Value> envelope) {
    meter_.handle_frame();
    callbacks_.on_envelope(std::move(envelope));
  };
  const auto on_pong = [this](Duration round_trip) {
    meter_.handle_frame();
    // After finish() it is too late to change the way to end.
    if (!has_ping_ && finishing_since_) return;
    has_ping_ = true;
    checks_.clear();
    answered(round_trip);
  };
  const auto on_heartbeat = [this] {
    if (!connection_ || !connection_->peer().is_zeromq() || connection_->to_broker()) return;
    connection_->peer().line->heartbeats.handle_heard();
    callbacks_.on_heartbeat();
  };
  const auto on_ready = [this, id = identity.id] {
    if (!connection_) return;
    connection_->subscribe(id);
    // A broker's connection ends at the broker.
    if (!connection_->to_broker()) connection_->start_trail();
    if (!connection_->peer().is_zeromq()) connection_->ping();
    if (context_.sockets.tls && connection_->peer().transport == wire::Transport::kTcp) {
      return admission_.start(kTlsAdmission);
    }
    probe_publisher();
  };
  connection_.emplace(context, peer,
                      peer.is_quiet() ? wire::Channel::kQuietPublish : wire::Channel::kPublish,
                      Connection::Callbacks{.on_ready = on_ready,
                                            .on_bytes = on_bytes,
                                            .on_message = on_message,
                                            .on_pong = on_pong,
                                            .on_heartbeat = on_heartbeat,
                                            .on_end = on_end});
  if (peer.transport == wire::Transport::kTcp) {
    connection_->send(wire::pack(wire::id_message(identity, shared)));
  }
}

void Subscription::probe_publisher() {
  if (!connection_ || !connection_->ready() || admission_.running()) return;
  if (has_ping_) {
    meter_.handle_probe(*connection_);
    return connection_->ping();
  }
  // Once our side is closed, only the end of this very connection will do.
  if (finishing_since_) return;
  const auto on_answer = [this, began = mono_now()] { answered(mono_now() - began); };
  checks_.start(context_, connection_->peer(), PortCheck::Of::kPublisher, on_answer,
                callbacks_.on_lost);
}

void Subscription::answered(Duration round_trip) {
  callbacks_.on_publisher_heard();
  callbacks_.on_round_trip(round_trip);
  if (!std::exchange(live_, true)) return callbacks_.on_live();
  // An earlier ping says nothing of what was published after it.
  if (finishing_since_ && mono_now() - round_trip >= *finishing_since_) {
    close();
    callbacks_.on_finished();
  }
}

void Subscription::probe_flow() {
  if (!connection_ || has_ping_) return;
  connection_->peer().line->heartbeats.handle_old_alive(connection_->age());
  meter_.handle_probe(*connection_);
  if (!finishing_since_ && flow_acknowledged()) connection_->send_filler();
}

void Subscription::prod_broker() {
  if (connection_) connection_->subscribe(cat("holdfast-", context_.random.next()));
}

bool Subscription::flow_acknowledged() const { return !connection_ || connection_->backlog() == 0; }

void Subscription::finish() {
  finishing_since_ = mono_now();
  checks_.clear();
  if (!connection_) return;
  if (has_ping_) return connection_->ping();
  if (!connection_->peer().proxied) return connection_->half_close();
  // A proxy drops what is on its way when we close. A round trip to the master lets that arrive.
  checks_.start(
      context_, connection_->peer(), PortCheck::Of::kAnyPort,
      [this] {
        if (connection_) connection_->half_close();
      },
      callbacks_.on_lost);
}

void Subscription::close() {
  connection_.reset();
  admission_.stop();
  checks_.clear();
}

}  // namespace holdfast::link
