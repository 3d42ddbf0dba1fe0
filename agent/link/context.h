#pragma once

#include <functional>
#include <list>
#include <memory>

#include "agent/link/byte_count.h"
#include "agent/link/heartbeats.h"
#include "agent/link/key_store.h"
#include "agent/link/options.h"
#include "agent/link/tls.h"
#include "base/backoff.h"
#include "base/io/loop.h"

namespace holdfast::link {

// What all connections to masters share. It outlives them.
struct Context {
  Context(io::Loop& event_loop, const Options& options, uint64_t seed)
      : loop(event_loop),
        sockets(options.sockets),
        key_options(options.keys),
        timing(options.timing),
        keys(event_loop, options.keys),
        random(seed),
        tls(event_loop, options.sockets.tls) {}

  io::Loop& loop;
  const SocketOptions sockets;
  const KeyOptions key_options;
  Timing timing;
  KeyStore keys;
  Random random;
  TlsFiles tls;
  // The map to send with a sign-in; may be unset.
  std::function<Value()> autosign_grains;
  // A master's active path has been replaced by another; may be unset.
  std::function<void(const std::string& master)> on_renewal;

  // Two of a master's workers that meet an id at once each make a session key for it, and then
  // disagree for a day. So sign-ins under two names for one master take turns.
  struct SignInFlight {
    std::string endpoint;
    MonoTime sent;
    std::weak_ptr<void> exchange;
  };
  std::list<SignInFlight> sign_ins;
};

// What all connections to one master share.
struct Line {
  ByteCount bytes;
  Heartbeats heartbeats;
};

// One port of a master, the name that it was reached by, and what is spoken there.
struct Peer {
  std::string host;
  Endpoint endpoint;  // with a proxy, the proxy's address and the master's port
  wire::Transport transport = wire::Transport::kZeromq;
  bool proxied = false;
  // On ZeroMQ: no connection is kept that would draw heartbeats, so it is probed as TCP is.
  bool quiet = false;
  std::shared_ptr<Line> line = std::make_shared<Line>();
  // Of the first connection's handshake, which no transfer of ours can have held up.
  Duration bare_round_trip{};

  [[nodiscard]] Peer at_port(uint16_t port) const {
    Peer other = *this;
    other.endpoint.port = port;
    return other;
  }
  [[nodiscard]] std::string authority() const { return wire::authority(host, endpoint.port); }
  [[nodiscard]] std::string describe() const {
    return proxied ? authority() : endpoint.to_string();
  }
  [[nodiscard]] bool is_zeromq() const { return transport == wire::Transport::kZeromq; }
  [[nodiscard]] bool is_quiet() const { return is_zeromq() && quiet; }
  [[nodiscard]] bool has_handshake() const { return transport != wire::Transport::kTcp; }
  // Whether a ping on that port is sure to be answered, however busy the master's workers are. On
  // WebSocket a request holds up the answer, and a publisher gives one only from 3008 on.
  [[nodiscard]] bool has_request_ping() const { return is_zeromq() && !quiet; }
  [[nodiscard]] bool has_publish_ping() const { return is_zeromq() && !quiet; }
};

}  // namespace holdfast::link
