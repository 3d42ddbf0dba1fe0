#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "agent/api/masters.h"
#include "agent/link/context.h"
#include "agent/link/window.h"
#include "base/io/stream.h"

namespace holdfast::link {

// One socket to a master: connecting, a proxy's tunnel, TLS, framing and the handshake. Any
// callback may destroy it.
class Connection {
 public:
  // All are optional but the last, after which none comes.
  struct Callbacks {
    std::function<void()> on_ready;
    std::function<void(size_t bytes)> on_bytes;
    std::function<void(Result<Value> message)> on_message;
    std::function<void(Duration round_trip)> on_pong;
    std::function<void()> on_heartbeat{};
    std::function<void(const Fault&)> on_end;
  };

  Connection(Context& context, Peer peer, wire::Channel channel, Callbacks callbacks);
  // How far a connection goes that speaks no transport. It carries only bytes.
  enum class Bare { kSocket, kTls };
  Connection(Context& context, Peer peer, Bare bare, Callbacks callbacks);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { close_socket(); }

  void set_callbacks(Callbacks callbacks) { *callbacks_ = std::move(callbacks); }

  // These wait for the handshake if they must.
  void send(Source packed_envelope);
  void send_bytes(Source bytes);
  // These do nothing before the handshake, which is an answer itself. See wire::Framing.
  void ping();
  void send_filler();
  void subscribe(std::string_view minion_id);
  void half_close();
  // To be called every quarter of a second while something is sent. See window.h.
  void limit_upload();
  // From now on every ping, pong and filler ends on a mark. See wire/trail.h.
  void start_trail();
  // Sends a filler whenever nothing else has been sent for about this long. Zero is never.
  void keep_trail(Duration interval);
  [[nodiscard]] std::optional<api::Trail> trail() const;

  [[nodiscard]] const Peer& peer() const { return peer_; }
  [[nodiscard]] bool ready() const { return ready_; }
  // Since the handshake.
  [[nodiscard]] Duration age() const;
  // The peer is a ZeroMQ broker. Only the publish port's handshake tells.
  [[nodiscard]] bool to_broker() const { return to_broker_; }
  [[nodiscard]] std::string_view doubt() const { return framing_->doubt(); }
  // After a handshake that failed: the other transport that the peer behaved as.
  [[nodiscard]] std::optional<wire::Transport> likelier_transport() const;
  // Bytes sent that the peer has not acknowledged, and those that it has.
  [[nodiscard]] size_t backlog() const;
  [[nodiscard]] uint64_t acknowledged() const;
  [[nodiscard]] bool retransmitting() const;
  [[nodiscard]] Duration round_trip() const;

 private:
  void open(bool with_tls);
  void connected();
  [[nodiscard]] bool pass_tunnel(std::string_view& bytes);
  void reached();
  void greet();
  void received(std::string_view bytes);
  void deliver(wire::Frame frame);
  void take_heartbeat(const std::string& answer);
  [[nodiscard]] bool heartbeat_can_wait() const;
  void sleep_through(size_t bytes);
  void become_ready();
  void transmit(Source bytes);
  void step(const std::string& bytes, size_t head_start = 0);
  [[nodiscard]] uint64_t bytes_for_master() const;
  [[nodiscard]] std::string encrypt(std::string_view piece);
  [[nodiscard]] Fault fault_of_connecting(const Error& error) const;
  void ended(const std::optional<Error>& error);
  void timed_out();
  void end(const Fault& fault);
  void end_soon(Fault fault);
  void learn_from(const Fault& fault);
  void close_socket();

  Context& context_;
  Peer peer_;
  wire::Channel channel_ = wire::Channel::kRequest;
  // Shared, so that a callback outlives the connection that it destroys.
  std::shared_ptr<Callbacks> callbacks_;
  std::unique_ptr<wire::Framing> framing_;    // null if bare
  std::optional<wire::ResponseHead> tunnel_;  // while the proxy has not answered
  std::optional<Tls> tls_;
  Window download_window_;
  Window upload_window_;
  uint64_t uploaded_ = 0;
  bool upload_limited_ = false;
  std::optional<io::Stream> stream_;
  io::Timer timer_;
  std::string trail_secret_;  // empty without a trail
  Duration trail_interval_{};
  io::Timer trail_timer_{context_.loop, [this] { step(""); }};
  size_t tunnel_bytes_ = 0;     // sent to the proxy, and never seen by the master
  size_t record_overhead_ = 0;  // what TLS adds to a short write
  std::optional<Fault> pending_fault_;
  std::vector<Source> unsent_;
  std::optional<char> first_byte_;  // of the transport, inside any TLS
  MonoTime ready_at_{};
  MonoTime last_ping_{};
  MonoTime ping_before_last_{};
  std::optional<bool> usual_heartbeats_;  // unknown until the first
  size_t slept_through_ = 0;
  size_t replies_owed_ = 0;
  bool connected_ = false;
  bool heard_ = false;
  bool greeted_ = false;
  bool hung_up_ = false;
  bool ready_ = false;
  bool to_broker_ = false;
};

}  // namespace holdfast::link
