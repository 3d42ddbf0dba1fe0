#include "agent/link/port_check.h"

#include "base/clock.h"

namespace holdfast::link {
namespace {

enum class Proof {
  kOpening,
  kHalfClose,     // we end our side, and the master ends its own
  kTlsHandshake,  // only the master's process can make it
  kHttpRefusal,   // to a request that asks for no WebSocket
  kGreeting,      // which libzmq sends to whoever comes
  kHangUp,        // on a byte that is no MessagePack
};

// Most proxies answer a half-close themselves, by closing the tunnel. Through one, the answer must
// be something that only the master gives. A plain TCP publisher gives nothing of the kind, so
// there the request port has to show that the master is not frozen.
Proof proof_for(const SocketOptions& sockets, const Peer& peer, PortCheck::Of of) {
  const bool plain_tcp = peer.transport == wire::Transport::kTcp && !sockets.tls;
  if (peer.is_quiet()) return Proof::kGreeting;
  if (of == PortCheck::Of::kAnyPort) return Proof::kOpening;
  if (of == PortCheck::Of::kRequestPort) {
    return sockets.proxy && plain_tcp ? Proof::kHangUp : Proof::kOpening;
  }
  if (!sockets.proxy || plain_tcp) return Proof::kHalfClose;
  return sockets.tls ? Proof::kTlsHandshake : Proof::kHttpRefusal;
}

}  // namespace

PortCheck::PortCheck(Context& context, const Peer& peer, Of of,
                     std::function<void(const std::optional<Fault>&)> done)
    : done_(std::move(done)), timer_(context.loop, [this, port = peer.describe()] {
        finish(Fault{Reason::kSilent, cat(port, " took the connection but does not answer")});
      }) {
  const Proof proof = proof_for(context.sockets, peer, of);
  const auto on_ready = [this, proof, limit = 2 * context.timing.connect_timeout()] {
    if (proof == Proof::kOpening || proof == Proof::kTlsHandshake) return finish(std::nullopt);
    HOLDFAST_CHECK(connection_.has_value());
    timer_.start(limit);
    if (proof == Proof::kGreeting) return;
    if (proof == Proof::kHalfClose) return connection_->half_close();
    connection_->send_bytes(
        std::string(proof == Proof::kHangUp ? "\xC1" : "HEAD /ws HTTP/1.0\r\n\r\n"));
  };
  const auto on_bytes = [this, proof](size_t) {
    if (proof == Proof::kGreeting) finish(std::nullopt);
  };
  // A reset counts too: it comes from a publisher that closed with a broadcast unsent.
  const auto on_end = [this, proof](const Fault& fault) {
    const bool answered = fault.reason == Reason::kClosed && proof != Proof::kGreeting;
    finish(answered ? std::nullopt : std::optional(fault));
  };
  connection_.emplace(
      context, peer,
      proof == Proof::kTlsHandshake ? Connection::Bare::kTls : Connection::Bare::kSocket,
      Connection::Callbacks{.on_ready = on_ready, .on_bytes = on_bytes, .on_end = on_end});
}

void PortCheck::finish(const std::optional<Fault>& fault) {
  connection_.reset();
  timer_.stop();
  std::exchange(done_, nullptr)(fault);
}

void PortChecks::start(Context& context, const Peer& peer, PortCheck::Of of,
                       std::function<void()> on_answer,
                       std::function<void(const Fault&)> on_refusal) {
  constexpr size_t kMostChecks = 4;
  if (checks_.size() == kMostChecks) checks_.pop_front();
  checks_.emplace_back(context, peer, of,
                       [this, on_answer = std::move(on_answer),
                        on_refusal = std::move(on_refusal)](const std::optional<Fault>& fault) {
                         if (fault && fault->reason == Reason::kRefused) return on_refusal(*fault);
                         if (fault) return;
                         clear();
                         on_answer();
                       });
}

}  // namespace holdfast::link
