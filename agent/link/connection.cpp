#include "agent/link/connection.h"

#include "agent/link/socket.h"
#include "base/clock.h"

namespace holdfast::link {

Connection::Connection(Context& context, Peer peer, wire::Channel channel, Callbacks callbacks)
    : context_(context),
      peer_(std::move(peer)),
      callbacks_(std::make_shared<Callbacks>(std::move(callbacks))),
      framing_((peer_.transport == wire::Transport::kZeromq
                    ? wire::zmtp_framing
                    : wire::tcp_framing)(channel, context.sockets.max_message_bytes)),
      timer_(context.loop, [this] { timed_out(); }) {
  open();
}

void Connection::open() {
  if (context_.sockets.tls) {
    if (!context_.tls) {
      auto made = make_tls_context(*context_.sockets.tls);
      if (!made) return end_soon({Reason::kTlsFailed, made.error().message});
      context_.tls = std::move(*made);
    }
    tls_.emplace(context_.tls, peer_.host, peer_.endpoint.address);
  }
  auto socket = open_socket(context_.sockets, peer_.endpoint.address.family);
  if (!socket) return end_soon(socket.error());
  stream_ = io::Stream::connect(context_.loop, std::move(*socket), peer_.endpoint,
                                {.on_data = [this](std::string_view bytes) { received(bytes); },
                                 .on_end = [this](const auto& error) { ended(error); },
                                 .on_connected = [this] { connected(); }});
  timer_.start(context_.timing.connect_timeout());
}

void Connection::connected() {
  connected_ = true;
  timer_.start(2 * context_.timing.connect_timeout());
  if (tls_) return received({});
  if (peer_.has_handshake()) return write(framing_->opening());
  become_ready();
}

void Connection::received(std::string_view bytes) {
  const auto callbacks = callbacks_;
  const auto over = [&] { return callbacks.use_count() == 1 || !stream_; };
  if (!bytes.empty()) heard_ = true;
  if (ready_ && callbacks->on_bytes) {
    std::function(callbacks->on_bytes)(bytes.size());
    if (over()) return;
  }
  if (tls_) {
    const auto plain = tls_->receive(bytes);
    flush_tls();
    if (!plain) {
      return end({Reason::kTlsFailed, cat("TLS with ", peer_.endpoint.to_string(),
                                          " failed: ", plain.error().message)});
    }
    framing_->feed(*plain);
    if (tls_->established() && !ready_) become_ready();
  } else {
    framing_->feed(bytes);
  }
  while (!over()) {
    auto frame = framing_->next();
    if (!frame) {
      // TCP has no handshake, so there the first bytes stand in for one.
      const bool first = !ready_ || (!peer_.has_handshake() && bytes.starts_with('\xFF'));
      return end({first ? Reason::kHandshakeFailed : Reason::kProtocolError,
                  cat(peer_.endpoint.to_string(), ": ", frame.error().message)});
    }
    if (!*frame) return;
    deliver(std::move(**frame));
  }
}

void Connection::deliver(wire::Frame frame) {
  // Copied, because a callback may replace them.
  const Callbacks callbacks = *callbacks_;
  switch (frame.kind) {
    case wire::Frame::Kind::kReady:
      to_broker_ = frame.bytes == wire::Frame::kBroker;
      return become_ready();
    case wire::Frame::Kind::kPing:
      // Behind an upload the master hears us anyway, and a flood of pings must not pile up answers.
      if (stream_ && stream_->queued_bytes() == 0) write(std::move(frame.bytes));
      return;
    case wire::Frame::Kind::kPong:
      if (const auto sent = parse_integer(frame.bytes); sent && *sent >= 0 && callbacks.on_pong) {
        const Duration round_trip = mono_now().time_since_epoch() - Duration(*sent);
        if (round_trip >= 0s) callbacks.on_pong(round_trip);
      }
      return;
    case wire::Frame::Kind::kMessage:
      if (callbacks.on_message) callbacks.on_message(std::move(frame.message));
      return;
    case wire::Frame::Kind::kDropped:
      if (callbacks.on_message) callbacks.on_message(fail(frame.bytes));
      return;
  }
}

void Connection::become_ready() {
  ready_ = true;
  timer_.stop();
  if (!unsent_.empty()) send_bytes(std::exchange(unsent_, {}));
  if (const auto on_ready = callbacks_->on_ready) on_ready();
}

void Connection::send_bytes(std::string bytes) {
  if (!ready_) {
    unsent_ = unsent_.empty() ? std::move(bytes) : unsent_ + bytes;
    return;
  }
  if (!tls_) return write(std::move(bytes));
  // In pieces, because OpenSSL's buffer would keep the size of the largest message.
  constexpr size_t kPiece = 65536;
  for (size_t offset = 0; offset < bytes.size(); offset += kPiece) {
    const auto sent = tls_->send(std::string_view(bytes).substr(offset, kPiece));
    if (!sent) return end_soon({Reason::kTlsFailed, sent.error().message});
    flush_tls();
  }
}

void Connection::flush_tls() {
  if (std::string output = tls_ ? tls_->take_output() : ""; !output.empty())
    write(std::move(output));
}

void Connection::write(std::string bytes) {
  if (!stream_) return;
  written_ += bytes.size();
  stream_->write(std::move(bytes));
}

void Connection::ping() {
  if (ready_) send_bytes(framing_->ping(cat(mono_now().time_since_epoch().count())));
}

void Connection::half_close() {
  if (stream_) stream_->shutdown();
}

size_t Connection::backlog() const {
  return stream_ && connected_ ? stream_->queued_bytes() + unacknowledged_bytes(stream_->fd()) : 0;
}

bool Connection::retransmitting() const { return stream_ && is_retransmitting(stream_->fd()); }

void Connection::ended(const std::optional<Error>& error) {
  if (!connected_) return end(connect_fault(error.value_or(Error{}), peer_.endpoint));
  std::string detail = cat(peer_.endpoint.to_string(), " closed the connection");
  if (error)
    detail = cat("the connection to ", peer_.endpoint.to_string(), " broke: ", error->message);
  if (ready_) return end({Reason::kClosed, detail});
  end({tls_ ? Reason::kTlsFailed : Reason::kHandshakeFailed,
       cat(detail,
           " during the handshake; is the master stopping, or are `transport` and `ssl` not as on "
           "the master?")});
}

void Connection::timed_out() {
  if (pending_fault_) return end(Fault(*pending_fault_));
  if (!connected_) return end(connect_fault({.code = ETIMEDOUT}, peer_.endpoint));
  end({Reason::kHandshakeFailed,
       cat(peer_.endpoint.to_string(), " took the connection but ",
           heard_ ? "did not finish the handshake" : "says nothing",
           "; is the master frozen, or is `transport` not as on the master?")});
}

void Connection::end_soon(Fault fault) {
  stream_.reset();
  pending_fault_ = std::move(fault);
  timer_.start(0s);
}

void Connection::end(const Fault& fault) {
  stream_.reset();
  timer_.stop();
  if (fault.reason == Reason::kTlsFailed) context_.tls.reset();
  std::function(callbacks_->on_end)(fault);
}

PortCheck::PortCheck(Context& context, const Peer& peer, bool half_close,
                     std::function<void(const std::optional<Fault>&)> done)
    : done_(std::move(done)),
      verdict_at_timeout_(connect_fault({.code = ETIMEDOUT}, peer.endpoint)),
      timer_(context.loop, [this] { finish(std::exchange(verdict_at_timeout_, std::nullopt)); }) {
  const Endpoint& port = peer.endpoint;
  auto socket = open_socket(context.sockets, port.address.family);
  if (!socket) {
    verdict_at_timeout_ = socket.error();
    timer_.start(0s);
    return;
  }
  const auto on_connected = [this, port, half_close, limit = 2 * context.timing.connect_timeout()] {
    if (!half_close) return finish(std::nullopt);
    verdict_at_timeout_ = {Reason::kSilent,
                           cat(port.to_string(), " took the connection but does not answer")};
    timer_.start(limit);
    stream_->shutdown();
  };
  const auto on_end = [this, port](const std::optional<Error>& error) {
    // A reset comes from a publisher that closed with a broadcast unsent: it is running too.
    const bool answered = !error || error->code == ECONNRESET;
    finish(answered ? std::nullopt : std::optional(connect_fault(*error, port)));
  };
  stream_ = io::Stream::connect(
      context.loop, std::move(*socket), port,
      {.on_data = [](std::string_view) {}, .on_end = on_end, .on_connected = on_connected});
  timer_.start(context.timing.connect_timeout());
}

void PortCheck::finish(const std::optional<Fault>& fault) {
  stream_.reset();
  timer_.stop();
  std::exchange(done_, nullptr)(fault);
}

void PortChecks::start(Context& context, const Peer& peer, bool half_close,
                       std::function<void()> on_answer,
                       std::function<void(const Fault&)> on_refusal) {
  constexpr size_t kMostChecks = 4;
  if (checks_.size() == kMostChecks) checks_.pop_front();
  checks_.emplace_back(context, peer, half_close,
                       [this, on_answer = std::move(on_answer),
                        on_refusal = std::move(on_refusal)](const std::optional<Fault>& fault) {
                         if (fault && fault->reason == Reason::kRefused) return on_refusal(*fault);
                         if (fault) return;
                         clear();
                         on_answer();
                       });
}

}  // namespace holdfast::link
