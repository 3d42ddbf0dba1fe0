#include "agent/link/connection.h"

#include <cstring>

#include "agent/link/proxy.h"
#include "agent/link/socket.h"
#include "agent/wire/crypto.h"
#include "agent/wire/trail.h"
#include "base/clock.h"
#include "base/log.h"

namespace holdfast::link {
namespace {

constexpr size_t kLongestRecord = 16384;  // of TLS
// Two of our pings within this time promise another soon.
constexpr Duration kFrequentPings = kAliveInterval * 5 / 2;

// A ping carries the time of its sending in four bytes, which go round in over an hour.
uint32_t ping_clock() { return static_cast<uint32_t>(mono_now().time_since_epoch().count()); }

wire::Channel channel_for(const Peer& peer, wire::Channel wanted) {
  const bool harms = wanted == wire::Channel::kBulk && peer.line->heartbeats.old_only_harms();
  return harms ? wire::Channel::kRequest : wanted;
}

std::unique_ptr<wire::Framing> framing_for(const Peer& peer, wire::Channel channel, size_t limit) {
  if (peer.transport == wire::Transport::kZeromq) return wire::zmtp_framing(channel, limit);
  if (peer.transport == wire::Transport::kTcp) return wire::tcp_framing(channel, limit);
  return wire::ws_framing(channel, limit, peer.authority());
}

}  // namespace

Connection::Connection(Context& context, Peer peer, wire::Channel channel, Callbacks callbacks)
    : context_(context),
      peer_(std::move(peer)),
      channel_(channel_for(peer_, channel)),
      callbacks_(std::make_shared<Callbacks>(std::move(callbacks))),
      framing_(framing_for(peer_, channel_, context.sockets.max_message_bytes)),
      timer_(context.loop, [this] { timed_out(); }) {
  open(true);
}

Connection::Connection(Context& context, Peer peer, Bare bare, Callbacks callbacks)
    : context_(context),
      peer_(std::move(peer)),
      callbacks_(std::make_shared<Callbacks>(std::move(callbacks))),
      timer_(context.loop, [this] { timed_out(); }) {
  open(bare == Bare::kTls);
}

void Connection::open(bool with_tls) {
  const std::optional<ProxyOptions>& proxy = context_.sockets.proxy;
  const IpAddress& address = peer_.endpoint.address;
  if (with_tls && context_.sockets.tls) {
    const Result<TlsContext>& made = context_.tls.context();
    if (!made) return end_soon({Reason::kTlsFailed, made.error().message});
    tls_.emplace(*made, peer_.host, proxy ? IpAddress::parse(peer_.host) : address);
  }
  auto socket = open_socket(context_.sockets, address.family);
  if (!socket) return end_soon(socket.error());
  peer_.line->bytes.add(socket->get(), address.family);
  stream_ = io::Stream::connect(context_.loop, std::move(*socket),
                                proxy ? Endpoint{address, proxy->port} : peer_.endpoint,
                                {.on_data = [this](std::string_view bytes) { received(bytes); },
                                 .on_end = [this](const auto& error) { ended(error); },
                                 .on_connected = [this] { connected(); }});
  timer_.start(context_.timing.connect_timeout());
}

void Connection::connected() {
  connected_ = true;
  if (peer_.bare_round_trip == 0s) peer_.bare_round_trip = round_trip();
  const std::optional<ProxyOptions>& proxy = context_.sockets.proxy;
  if (!proxy) return reached();
  // The proxy has a name to look up, and a connection to make.
  timer_.start(2 * context_.timing.connect_timeout());
  tunnel_.emplace();
  std::string request = wire::connect_request(peer_.authority(), proxy->credentials);
  tunnel_bytes_ = request.size();
  if (stream_) stream_->write(std::move(request));
}

// Takes the proxy's answer from the front of `bytes`. If this gives false, the connection may be
// gone.
bool Connection::pass_tunnel(std::string_view& bytes) {
  const std::optional<ProxyOptions>& proxy = context_.sockets.proxy;
  HOLDFAST_CHECK(proxy && tunnel_);
  const auto status = tunnel_->read(bytes);
  const std::optional<int> code = status.value_or(std::nullopt);
  if (status && !code) return false;
  const std::optional<Fault> fault =
      code ? tunnel_fault(*proxy, peer_, *code)
           : proxy_fault(*proxy, cat("is not understood: ", status.error().message));
  if (fault) {
    end(*fault);
    return false;
  }
  tunnel_.reset();
  return true;
}

// From here on, the other end is the master.
void Connection::reached() {
  timer_.start(2 * context_.timing.connect_timeout());
  tls_ ? received({}) : greet();
}

void Connection::greet() {
  greeted_ = true;
  framing_&& peer_.has_handshake() ? transmit(framing_->opening()) : become_ready();
}

void Connection::received(std::string_view bytes) {
  const auto callbacks = callbacks_;
  const auto over = [&] { return callbacks.use_count() == 1 || !stream_; };
  if (tunnel_) {
    if (!pass_tunnel(bytes)) return;
    reached();
    if (over() || bytes.empty()) return;
  }
  if (!bytes.empty()) heard_ = true;
  const auto window =
      download_window_.handle_arrival(bytes.size(), peer_.bare_round_trip, mono_now());
  if (window && stream_) limit_receive_window(stream_->fd(), *window);
  if (ready_ && callbacks->on_bytes) {
    std::function(callbacks->on_bytes)(bytes.size());
    if (over()) return;
  }
  Result<std::string> plain;
  if (tls_) {
    plain = tls_->receive(bytes);
    transmit({});
    if (!plain) {
      return end({Reason::kTlsFailed,
                  cat("TLS with ", peer_.describe(), " failed: ", plain.error().message)});
    }
    bytes = *plain;
    if (tls_->established() && !greeted_) greet();
  }
  if (over() || !framing_ || bytes.empty()) return;
  const bool first = !first_byte_;
  if (first) first_byte_ = bytes.front();
  framing_->feed(bytes);
  while (!over()) {
    auto frame = framing_->next();
    if (!frame) {
      // TCP has no handshake, so there the first bytes stand in for one.
      const bool early = !ready_ || (first && likelier_transport());
      return end({early ? Reason::kHandshakeFailed : Reason::kProtocolError,
                  cat(peer_.describe(), ": ", frame.error().message)});
    }
    if (!*frame) {
      const bool idle = replies_owed_ == 0 && heartbeat_can_wait();
      return sleep_through(idle ? framing_->heartbeat_bytes() : 0);
    }
    deliver(std::move(**frame));
  }
}

// ZeroMQ greets whoever comes, and a web server answers anything. A TCP master hangs up on either
// handshake, with no word to us or to its log.
std::optional<wire::Transport> Connection::likelier_transport() const {
  std::optional<wire::Transport> likely;
  if (first_byte_ == '\xFF' && !tls_) likely = wire::Transport::kZeromq;
  if (first_byte_ == 'H') likely = wire::Transport::kWs;
  if (!first_byte_ && greeted_ && hung_up_) likely = wire::Transport::kTcp;
  return likely == peer_.transport ? std::nullopt : likely;
}

void Connection::deliver(wire::Frame frame) {
  // Copied, because a callback may replace them.
  const Callbacks callbacks = *callbacks_;
  switch (frame.kind) {
    case wire::Frame::Kind::kReady:
      to_broker_ = frame.bytes == wire::Frame::kBroker;
      return become_ready();
    case wire::Frame::Kind::kPing:
      take_heartbeat(frame.bytes);
      if (callbacks.on_heartbeat) callbacks.on_heartbeat();
      return;
    case wire::Frame::Kind::kPong:
      if (uint32_t sent = 0; frame.bytes.size() == sizeof sent && callbacks.on_pong) {
        std::memcpy(&sent, frame.bytes.data(), sizeof sent);
        callbacks.on_pong(Duration(ping_clock() - sent));
      }
      return;
    case wire::Frame::Kind::kMessage:
      if (replies_owed_ > 0) --replies_owed_;
      if (callbacks.on_message) callbacks.on_message(std::move(frame.message));
      return;
    case wire::Frame::Kind::kDropped:
      if (replies_owed_ > 0) --replies_owed_;
      if (callbacks.on_message) callbacks.on_message(fail(frame.bytes));
      return;
    case wire::Frame::Kind::kClosed:
      return ended(std::nullopt);
  }
}

void Connection::take_heartbeat(const std::string& answer) {
  if (!usual_heartbeats_) {
    usual_heartbeats_ = peer_.is_zeromq() && age() >= Heartbeats::kUsualInterval;
  }
  // Behind an upload the master hears us anyway, and a flood of pings must not pile up answers.
  if (!heartbeat_can_wait() && stream_ && stream_->queued_bytes() == 0) step(answer);
}

bool Connection::heartbeat_can_wait() const {
  return usual_heartbeats_ == true && peer_.line->heartbeats.answer_can_wait() &&
         mono_now() - ping_before_last_ < kFrequentPings;
}

// So many bytes lie in the kernel until more come. A second heartbeat wakes us in any case.
void Connection::sleep_through(size_t bytes) {
  if (stream_ && std::exchange(slept_through_, bytes) != bytes) {
    wake_only_for(stream_->fd(), bytes + 1);
  }
}

Duration Connection::age() const { return ready_ ? mono_now() - ready_at_ : 0s; }

void Connection::become_ready() {
  ready_ = true;
  ready_at_ = mono_now();
  timer_.stop();
  for (Source& bytes : std::exchange(unsent_, {})) transmit(std::move(bytes));
  if (const auto on_ready = callbacks_->on_ready) on_ready();
}

// A reply can be shorter than a heartbeat.
void Connection::send(Source packed_envelope) {
  ++replies_owed_;
  sleep_through(0);
  send_bytes(framing_->message(std::move(packed_envelope)));
}

void Connection::send_bytes(Source bytes) {
  ready_ ? transmit(std::move(bytes)) : unsent_.push_back(std::move(bytes));
}

// TLS numbers its records, so each is made only when its turn to leave has come.
void Connection::transmit(Source bytes) {
  if (!stream_) return;
  if (tls_ && (!bytes.empty() || tls_->has_output())) {
    stream_->write(std::move(bytes), [this](std::string_view piece) { return encrypt(piece); });
  } else if (!bytes.empty()) {
    stream_->write(std::move(bytes));
  }
}

std::string Connection::encrypt(std::string_view piece) {
  HOLDFAST_CHECK(tls_.has_value());
  const bool one_record = !piece.empty() && piece.size() <= kLongestRecord && !tls_->has_output();
  if (const Result<> sent = piece.empty() ? Result<>() : tls_->send(piece); !sent) {
    pending_fault_ = {Reason::kTlsFailed, sent.error().message};
    timer_.start(0s);
  }
  std::string output = tls_->take_output();
  if (one_record && output.size() > piece.size()) record_overhead_ = output.size() - piece.size();
  return output;
}

void Connection::ping() {
  if (!ready_) return;
  ping_before_last_ = std::exchange(last_ping_, mono_now());
  const uint32_t now = ping_clock();
  step(framing_->ping({reinterpret_cast<const char*>(&now), sizeof now}));
}

void Connection::send_filler() {
  if (ready_)
    trail_secret_.empty() ? transmit(framing_->filler(framing_->least_filler())) : step("");
}

void Connection::start_trail() {
  trail_secret_ = wire::random_bytes(wire::kTrailSecretBytes);
  step("", context_.random.next() % wire::kTrailHeadStart);
}

void Connection::keep_trail(Duration interval) {
  trail_interval_ = interval;
  // A little late, so that it stays out of the way of probes that are on time.
  const bool wanted = interval > 0s && !trail_secret_.empty();
  trail_timer_.start_at(wanted ? mono_now() + interval * 5 / 4 + 500ms : kNever);
}

std::optional<api::Trail> Connection::trail() const {
  if (!stream_ || trail_secret_.empty()) return std::nullopt;
  return api::Trail{trail_secret_, bytes_for_master(), source_of(stream_->fd())};
}

// In one write, so that the count is never seen between two marks.
void Connection::step(const std::string& bytes, size_t head_start) {
  if (trail_secret_.empty()) return transmit(bytes);
  const uint64_t count = bytes_for_master() + record_overhead_ + bytes.size();
  const uint64_t mark =
      wire::next_mark(trail_secret_, count + framing_->least_filler() + head_start);
  transmit(bytes + framing_->filler(mark - count));
  keep_trail(trail_interval_);
}

uint64_t Connection::bytes_for_master() const {
  return stream_ ? stream_->sent_bytes() + stream_->queued_bytes() - tunnel_bytes_ : 0;
}

void Connection::subscribe(std::string_view minion_id) {
  if (ready_) transmit(framing_->subscriptions(minion_id));
}

void Connection::half_close() {
  keep_trail(0s);
  if (stream_) stream_->shutdown();
}

void Connection::limit_upload() {
  const uint64_t before = std::exchange(uploaded_, std::max(uploaded_, acknowledged()));
  const auto window =
      upload_window_.handle_arrival(uploaded_ - before, peer_.bare_round_trip, mono_now());
  if (!window || !stream_) return;
  // This ends the kernel's own tuning for good, so it waits until a queue shows.
  upload_limited_ = upload_limited_ || round_trip() > Window::horizon_of(peer_.bare_round_trip);
  if (upload_limited_) limit_send_buffer(stream_->fd(), *window);
}

size_t Connection::backlog() const {
  return stream_ && connected_ ? stream_->queued_bytes() + unacknowledged_bytes(stream_->fd()) : 0;
}

uint64_t Connection::acknowledged() const {
  if (!stream_ || !connected_) return 0;
  const uint64_t sent = stream_->sent_bytes();
  return sent - std::min<uint64_t>(sent, unacknowledged_bytes(stream_->fd()));
}

bool Connection::retransmitting() const { return stream_ && is_retransmitting(stream_->fd()); }

Duration Connection::round_trip() const { return stream_ ? round_trip_of(stream_->fd()) : 0s; }

Fault Connection::fault_of_connecting(const Error& error) const {
  const std::optional<ProxyOptions>& proxy = context_.sockets.proxy;
  if (!proxy) return connect_fault(error, peer_.endpoint);
  if (error.code == ECONNREFUSED) return proxy_fault(*proxy, "refused the connection");
  if (tunnel_ && error.code == ETIMEDOUT) {
    return {Reason::kConnectTimeout,
            cat("the proxy ", proxy->name(), " has opened no tunnel to ", peer_.describe(),
                " in time. Check that the proxy is well, and that it can reach the master")};
  }
  if (tunnel_) return proxy_fault(*proxy, "hung up without an answer");
  return proxy_fault(*proxy, error.code == ETIMEDOUT ? "does not answer"
                                                     : cat("cannot be reached: ", error.message));
}

void Connection::ended(const std::optional<Error>& error) {
  if (!connected_ || tunnel_) return end(fault_of_connecting(error.value_or(Error{})));
  hung_up_ = true;
  std::string detail = cat(peer_.describe(), " closed the connection");
  if (error) detail = cat("the connection to ", peer_.describe(), " broke: ", error->message);
  if (ready_) return end({Reason::kClosed, detail});
  end({!greeted_ ? Reason::kTlsFailed : Reason::kHandshakeFailed,
       cat(detail,
           " during the handshake; is the master stopping, or are `transport` and `ssl` not as on "
           "the master?")});
}

void Connection::timed_out() {
  if (pending_fault_) return end(Fault(*pending_fault_));
  if (!connected_ || tunnel_) return end(fault_of_connecting({.code = ETIMEDOUT}));
  end({Reason::kHandshakeFailed,
       cat(peer_.describe(), " took the connection but ",
           heard_ ? "did not finish the handshake" : "says nothing",
           "; is the master frozen, or is `transport` not as on the master?")});
}

void Connection::close_socket() {
  if (stream_) peer_.line->bytes.remove(stream_->fd());
  stream_.reset();
}

void Connection::end_soon(Fault fault) {
  close_socket();
  pending_fault_ = std::move(fault);
  timer_.start(0s);
}

void Connection::learn_from(const Fault& fault) {
  const bool quiet = channel_ == wire::Channel::kQuietPublish;
  if (!peer_.is_zeromq() || (!quiet && channel_ != wire::Channel::kBulk)) return;
  Heartbeats& heartbeats = peer_.line->heartbeats;
  if (fault.reason == Reason::kClosed) heartbeats.handle_old_closed(age());
  if (fault.reason == Reason::kHandshakeFailed && heard_) heartbeats.handle_old_refused();
  if (!quiet || heartbeats.avoidable()) return;
  log::warning(peer_.describe(),
               " keeps no subscription without heartbeats, so this metered line will carry about "
               "4 MB a day. On the master, upgrade libzmq or raise zmq_heartbeat_ivl");
}

void Connection::end(const Fault& fault) {
  learn_from(fault);
  close_socket();
  timer_.stop();
  trail_timer_.stop();
  if (fault.reason == Reason::kTlsFailed) context_.tls.read_again();
  std::function(callbacks_->on_end)(fault);
}

}  // namespace holdfast::link
