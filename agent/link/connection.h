#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "agent/link/context.h"
#include "base/io/stream.h"

namespace holdfast::link {

// One socket to a master: connecting, TLS, framing and the handshake. Any callback may destroy it.
class Connection {
 public:
  // All are optional but the last, after which none comes.
  struct Callbacks {
    std::function<void()> on_ready;
    std::function<void(size_t bytes)> on_bytes;
    std::function<void(Result<Value> message)> on_message;
    std::function<void(Duration round_trip)> on_pong;
    std::function<void(const Fault&)> on_end;
  };

  Connection(Context& context, Peer peer, wire::Channel channel, Callbacks callbacks);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  void set_callbacks(Callbacks callbacks) { *callbacks_ = std::move(callbacks); }

  // These wait for the handshake if they must.
  void send(Value envelope) { send_bytes(framing_->message(std::move(envelope))); }
  void send_bytes(std::string bytes);
  // Does nothing before the handshake, which is an answer itself.
  void ping();
  void half_close();

  [[nodiscard]] const Peer& peer() const { return peer_; }
  [[nodiscard]] bool ready() const { return ready_; }
  // The peer is a ZeroMQ broker. Only the publish port's handshake tells.
  [[nodiscard]] bool to_broker() const { return to_broker_; }
  // Bytes sent that the peer has not acknowledged, and those that it has.
  [[nodiscard]] size_t backlog() const;
  [[nodiscard]] uint64_t acknowledged() const {
    return written_ - std::min<uint64_t>(written_, backlog());
  }
  [[nodiscard]] bool retransmitting() const;

 private:
  void open();
  void connected();
  void received(std::string_view bytes);
  void deliver(wire::Frame frame);
  void become_ready();
  void write(std::string bytes);
  void flush_tls();
  void ended(const std::optional<Error>& error);
  void timed_out();
  void end(const Fault& fault);
  void end_soon(Fault fault);

  Context& context_;
  Peer peer_;
  // Shared, so that a callback outlives the connection that it destroys.
  std::shared_ptr<Callbacks> callbacks_;
  std::unique_ptr<wire::Framing> framing_;
  std::optional<Tls> tls_;
  std::optional<io::Stream> stream_;
  io::Timer timer_;
  std::optional<Fault> pending_fault_;
  std::string unsent_;
  uint64_t written_ = 0;
  bool connected_ = false;
  bool heard_ = false;
  bool ready_ = false;
  bool to_broker_ = false;
};

// For the TCP transport, which has no ping: a spare connection that carries nothing. With
// `half_close` it ends our side and waits for the peer's, which proves that its loop runs.
class PortCheck {
 public:
  // Calls back once, with nothing if the port answered.
  PortCheck(Context& context, const Peer& peer, bool half_close,
            std::function<void(const std::optional<Fault>&)> done);
  PortCheck(const PortCheck&) = delete;
  PortCheck& operator=(const PortCheck&) = delete;

 private:
  void finish(const std::optional<Fault>& fault);

  std::function<void(const std::optional<Fault>&)> done_;
  std::optional<io::Stream> stream_;
  std::optional<Fault> verdict_at_timeout_;
  io::Timer timer_;
};

// The latest few checks of one port. The first to be answered ends the others.
class PortChecks {
 public:
  // A check that fails otherwise than by a refusal says nothing.
  void start(Context& context, const Peer& peer, bool half_close, std::function<void()> on_answer,
             std::function<void(const Fault&)> on_refusal);
  void clear() { checks_.clear(); }

 private:
  std::list<PortCheck> checks_;
};

}  // namespace holdfast::link
