// What the transports have in common: bytes in, frames out, and the bytes of what we send.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/pieces.h"
#include "base/result.h"
#include "base/value.h"

namespace holdfast::wire {

enum class Transport { kZeromq, kTcp, kWs };
// As `transport` names it.
[[nodiscard]] constexpr std::string_view name_of(Transport transport) {
  return transport == Transport::kZeromq ? "zeromq" : transport == Transport::kTcp ? "tcp" : "ws";
}

enum class Channel {
  kRequest,
  kPublish,
  // For requests that may take long to send. A 3008 master pings its ZMTP 3 peers and drops one
  // that completes no frame in 30 s, which is any slow upload. So this speaks ZMTP 2.0, which has
  // no ping.
  kBulk,
  // A subscription over ZMTP 2.0, to which a master sends no heartbeats.
  kQuietPublish,
};

// An envelope is read before anything has proved its sender, and has only a few fields.
inline constexpr size_t kMostEnvelopeValues = 65536;

struct Frame {
  enum class Kind {
    kReady,    // the peer has finished its handshake; `bytes` is kBroker if it is one
    kMessage,  // `message` is a reply, or the envelope of a publish
    kDropped,  // a message could not be read, and `bytes` says why; the stream goes on
    kPing,     // `bytes` is the answer to send
    kPong,     // `bytes` is the context of our ping
    kClosed,   // the peer says that nothing more will come
  };
  static constexpr std::string_view kBroker = "broker";

  Kind kind = Kind::kReady;
  std::string bytes;
  Value message;

  bool operator==(const Frame&) const = default;
};

class Framing {
 public:
  static constexpr size_t kMostFiller = 4096;

  Framing() = default;
  Framing(const Framing&) = delete;
  Framing& operator=(const Framing&) = delete;
  virtual ~Framing() = default;

  // To be sent first. Where it is empty there is no handshake, and no kReady comes.
  [[nodiscard]] virtual std::string opening() const = 0;
  [[nodiscard]] virtual Source message(Source packed_envelope) = 0;
  // What a kPong answers. Empty on TCP, which has none.
  [[nodiscard]] virtual std::string ping(std::string_view /*context*/) { return {}; }
  // What a publisher ignores: it draws an acknowledgement and no more. It has just that many
  // bytes, which must be from least_filler() to kMostFiller.
  [[nodiscard]] virtual std::string filler(size_t bytes) = 0;
  [[nodiscard]] virtual size_t least_filler() const = 0;
  // After the handshake: what subscribes this minion, with or without zmq_filtering on the master.
  // Empty but on ZeroMQ.
  [[nodiscard]] virtual std::string subscriptions(std::string_view /*minion_id*/) const {
    return {};
  }
  // Why the peer may be answering no ping, if its handshake gave a reason to think so.
  [[nodiscard]] virtual std::string_view doubt() const { return {}; }
  // On ZeroMQ, between two frames: the size of a heartbeat, than which every pong with a context
  // and every publish is longer. Otherwise zero.
  [[nodiscard]] virtual size_t heartbeat_bytes() const { return 0; }

  virtual void feed(std::string_view bytes) = 0;
  // Nothing until more is fed. After an error the stream is of no further use.
  [[nodiscard]] virtual Result<std::optional<Frame>> next() = 0;
};

[[nodiscard]] std::unique_ptr<Framing> zmtp_framing(Channel channel, size_t max_message_bytes);
[[nodiscard]] std::unique_ptr<Framing> tcp_framing(Channel channel, size_t max_message_bytes);
// `authority` is the Host of the request, by which a reverse proxy may route.
[[nodiscard]] std::unique_ptr<Framing> ws_framing(Channel channel, size_t max_message_bytes,
                                                  std::string authority);

}  // namespace holdfast::wire
