#include "agent/link/path.h"

#include "base/clock.h"
#include "base/log.h"

namespace holdfast::link {
namespace {

constexpr failover::Lanes kRequestLane = 1;
constexpr failover::Lanes kPublisherLane = 2;
// Without a ping: that our own publish connection is acknowledged.
constexpr failover::Lanes kFlowLane = 4;
// A sealed probe costs a master more than twice what an echo does, and only adds that our key still
// holds.
constexpr unsigned kSealedProbeEvery = 4;
// About as long between two of them as without a broker.
constexpr unsigned kSealedProbeThroughABrokerEvery = 56;

}  // namespace

Path::Path(Context& context, std::string master, DialPlan plan, wire::SerialWindow& serials,
           Callbacks callbacks)
    : context_(context),
      master_(std::move(master)),
      serials_(serials),
      callbacks_(std::move(callbacks)),
      health_(context.timing.health, 0, mono_now()),
      workers_(context.timing.workers, context.random.next(), mono_now()),
      timer_(context.loop, [this] { tick(); }) {
  dial_.emplace(context, std::move(plan),
                [this](Dial::Outcome outcome) { dialed(std::move(outcome)); });
}

void Path::follow(const resolver::Name& name) {
  if (dial_) dial_->follow(name);
}

void Path::dialed(Dial::Outcome outcome) {
  if (!outcome) return fail(outcome.error());
  peer_ = (*outcome)->peer();
  dial_.reset();
  health_ = failover::Health(context_.timing.health, kRequestLane, mono_now());
  pool_.emplace(context_, std::move(*outcome),
                RequestPool::Callbacks{
                    .on_heard = [this] { heard(kRequestLane); },
                    .on_traffic = [this](const auto& traffic) { received(kRequestLane, traffic); },
                    .on_round_trip = [this](Duration sample) { health_.handle_round_trip(sample); },
                    .on_upload = [this] { health_.handle_upload(mono_now()); },
                    .on_download = [this] { health_.handle_download(mono_now()); },
                    .on_trouble = [this] { check_now(); },
                    .on_lost = [this](const Fault& fault) { fail(fault); },
                    .patience = [this] { return 2 * health_.timeout(); }});
  session_.emplace(context_, *pool_,
                   Session::Callbacks{.on_signed_in = [this] { signed_in(); },
                                      .on_failed = [this](const Fault& fault) { fail(fault); },
                                      .on_answer = [this] { heard_from_a_worker(); }});
  publishes_.emplace(context_, *session_, master_, serials_, callbacks_.on_job, callbacks_.on_drop);
  enter(Stage::kAnswered);
}

void Path::sign_in() {
  // The path may have failed since its owner decided this.
  if (stage_ != Stage::kAnswered || !session_) return;
  stage_ = Stage::kSigningIn;
  session_->sign_in();
}

void Path::signed_in() {
  if (publishes_) publishes_->handle_signed_in();
  if (stage_ != Stage::kSigningIn) return;
  subscribe();
  // On TCP a master can sign us in with every worker stopped.
  probe_workers();
  // Not every schedule has rounds, and the subscription needs a time limit.
  health_.check_at(mono_now() + context_.timing.connect_timeout());
  enter(Stage::kProving);
}

void Path::subscribe() {
  HOLDFAST_CHECK(peer_ && session_ && credentials() != nullptr);
  const Peer publisher = peer_->at_port(publish_port().value_or(0));
  const auto on_live = [this] {
    subscribed_ = true;
    prove();
  };
  const auto on_lost = [this](const Fault& fault) {
    // Where a publish cannot be skipped, one that is too large ends the connection.
    if (subscribed_ && publishes_ && fault.reason == Reason::kProtocolError)
      publishes_->take(holdfast::fail(fault.detail));
    const bool usual =
        subscribed_ || fault.reason == Reason::kTlsFailed || fault.reason == Reason::kProxyFailed;
    fail(usual ? fault : Fault{Reason::kPublishUnreachable, fault.detail});
  };
  const auto on_traffic = [this](failover::Traffic traffic) {
    // Only its end answers for a retiring subscription.
    traffic.acknowledged = traffic.acknowledged && stage_ != Stage::kRetiring;
    received(kPublisherLane | kFlowLane, traffic);
  };
  subscription_.emplace(
      context_, publisher, *session_->identity(), credentials()->shared,
      Subscription::Callbacks{
          .on_live = on_live,
          .on_envelope = [this](Result<Value> envelope) { publishes_->take(std::move(envelope)); },
          .on_publisher_heard = [this] { heard(stage_ == Stage::kRetiring ? 0 : kPublisherLane); },
          .on_traffic = on_traffic,
          .on_round_trip = [this](Duration sample) { health_.handle_round_trip(sample); },
          .on_finished = [this] { enter(Stage::kDraining); },
          .on_lost = on_lost});
}

// With no arguments, _mine_get makes a worker check our key and do nothing else.
void Path::probe_workers() {
  const auto done = [this](const api::Reply& reply) {
    using Kind = api::RequestError::Kind;
    if (reply) {
      worker_answered_ = true;
      return prove();
    }
    if (reply.error().kind == Kind::kRefused) {
      return fail({Reason::kRequestsRefused,
                   cat(reply.error().message,
                       ", although it signs us in. Is this machine's clock further behind than the "
                       "master's request_server_ttl allows?")});
    }
    if (stage_ != Stage::kProving) return;
    // The next connection may reach a node of the cluster that is ready.
    if (reply.error().kind == Kind::kQueueFull) {
      return fail({Reason::kRequestsRefused, reply.error().message});
    }
    fail({reply.error().kind == Kind::kTimedOut ? Reason::kSignInTimeout : Reason::kClosed,
          cat("first request: ", reply.error().message)});
  };
  const Duration timeout = context_.timing.workers.timeout * 4 / 3;
  HOLDFAST_CHECK(session_ &&
                 session_->request({.load = Value::map({{"cmd", "_mine_get"}}), .timeout = timeout},
                                   true, done));
}

void Path::echo_off_workers() {
  const auto done = [this](const api::Reply& reply) {
    // Anything else is an error from the master's router, which no worker has seen.
    const Value echo = reply ? wire::unpack(*reply).value_or(Value()) : Value();
    if (echo["cmd"].text() == "ping") heard_from_a_worker();
  };
  const api::Request ping{.load = Value::map({{"cmd", "ping"}}),
                          .timeout = context_.timing.workers.timeout * 4 / 3,
                          .clear = true};
  HOLDFAST_CHECK(session_ && session_->request(ping, true, done));
}

void Path::prove() {
  if (stage_ != Stage::kProving || !subscribed_ || !worker_answered_) return;
  if (subscription_ && subscription_->to_broker()) {
    log::info("Master ", master_, " is behind a ZeroMQ broker, so its workers are probed");
    broker_.emplace(context_.timing.health, context_.timing.workers, context_.random.next(),
                    mono_now());
  }
  enter(Stage::kUp);
}

void Path::open() {
  if (stage_ == Stage::kUp && publishes_) publishes_->open();
}

void Path::retire() {
  if (stage_ != Stage::kUp || !subscription_) return;
  stage_ = Stage::kRetiring;
  broker_.reset();
  subscription_->finish();
  check_now();
}

void Path::close(Fault fault) {
  if (stage_ == Stage::kFailed) return;
  stage_ = Stage::kFailed;
  fault_ = std::move(fault);
  timer_.stop();
  if (dial_ && dial_->last_tried()) peer_ = Peer{{}, *dial_->last_tried()};
  dial_.reset();
  if (subscription_) subscription_->close();
  if (publishes_) publishes_->close();
  if (pool_) pool_->close();
  if (session_) session_->close(fault_);
}

void Path::fail(Fault fault) {
  if (stage_ == Stage::kFailed) return;
  close(std::move(fault));
  callbacks_.on_change(*this);
}

void Path::enter(Stage stage) {
  stage_ = stage;
  health_.set_lanes(lanes());
  settle();
  if (stage_ == stage) callbacks_.on_change(*this);
}

failover::Lanes Path::lanes() const {
  if (stage_ < Stage::kProving || stage_ > Stage::kRetiring) return kRequestLane;
  return kRequestLane | kPublisherLane | (peer_ && peer_->has_publish_ping() ? 0 : kFlowLane);
}

void Path::check_now() {
  if (stage_ == Stage::kDialing || stage_ == Stage::kFailed) return;
  health_.check_at(mono_now());
  timer_.start(0s);
}

void Path::apply_timing() {
  health_.set_options(context_.timing.health, mono_now());
  workers_.set_options(context_.timing.workers, mono_now());
  if (broker_) broker_->set_options(context_.timing.health, context_.timing.workers, mono_now());
  check_now();
}

void Path::heard(failover::Lanes lanes) {
  if (health_.silent() == 0) return;
  if (flow_probed_ && subscription_ && subscription_->flow_acknowledged()) lanes |= kFlowLane;
  health_.handle_heard(lanes, mono_now());
  settle();
}

void Path::received(failover::Lanes lanes, const failover::Traffic& traffic) {
  if (!traffic.more_than_a_heartbeat()) return;
  const MonoTime now = mono_now();
  // A broker has nothing of its own to say.
  if (broker_) broker_->handle_excuse(now);
  const bool waiting = health_.silent() != 0;
  health_.handle_traffic(lanes, traffic, now);
  if (waiting) settle();
}

void Path::heard_from_a_worker() {
  workers_.handle_answer(mono_now());
  if (!broker_) return;
  broker_->handle_answer(mono_now());
  // A long patience may have set the timer past the next probe. A reply must not call back.
  if (stage_ == Stage::kUp) timer_.start_at(next_deadline());
}

void Path::watch_workers(MonoTime now) {
  bool due = workers_.handle_timeout(now);
  if (broker_) {
    // All requests share the broker's one connection, where a probe cannot overtake an upload.
    if (pool_ && pool_->carrying_bulk()) broker_->handle_excuse(now);
    due = broker_->handle_timeout(now) || due;
  }
  if (!due) return;
  const unsigned every = broker_ ? kSealedProbeThroughABrokerEvery : kSealedProbeEvery;
  ++worker_probes_ % every == 0 ? probe_workers() : echo_off_workers();
}

void Path::tick() {
  // No event tells of an acknowledgement, so it is looked for before the lane is judged.
  heard(0);
  if (stage_ == Stage::kFailed) return;
  const MonoTime now = mono_now();
  if (subscription_ && subscription_->downloading(now)) health_.handle_download(now);
  const failover::Lanes due = health_.handle_timeout(now);
  if ((due & kRequestLane) != 0 && pool_) pool_->probe();
  if ((due & kPublisherLane) != 0 && subscription_) subscription_->probe_publisher();
  if ((due & kFlowLane) != 0 && subscription_) {
    subscription_->probe_flow();
    flow_probed_ = true;
  }
  if (stage_ == Stage::kUp) watch_workers(now);
  settle();
}

void Path::settle() {
  if (stage_ == Stage::kFailed) return;
  if (health_.verdict() == failover::Verdict::kDead) return fail(silence());
  if (workers_.stuck()) {
    return fail({Reason::kWorkersStuck, "the master's workers have stopped answering"});
  }
  if (broker_ && broker_->gone()) {
    return fail({Reason::kWorkersStuck,
                 cat("the ZeroMQ broker answers, but for ", seconds_text(broker_->patience()),
                     " its master has not. That is down, cut off from the broker, or overloaded")});
  }
  timer_.start_at(next_deadline());
  const bool suspect = health_.verdict() == failover::Verdict::kSuspect;
  const bool changed = suspect != suspect_ || health_.overdue() != overdue_;
  suspect_ = suspect;
  overdue_ = health_.overdue();
  if (changed && stage_ == Stage::kUp) callbacks_.on_change(*this);
}

MonoTime Path::next_deadline() const {
  if (stage_ != Stage::kUp) return health_.next_deadline();
  return std::min({health_.next_deadline(), workers_.next_deadline(),
                   broker_ ? broker_->next_deadline() : kNever});
}

Fault Path::silence() const {
  const bool requests = (health_.silent() & kRequestLane) != 0;
  const bool publishes = (health_.silent() & (kPublisherLane | kFlowLane)) != 0;
  const std::string_view which = !publishes  ? "the request port"
                                 : !requests ? "the publish port"
                                             : "either port";
  const std::string_view doubt = subscription_ ? subscription_->doubt() : "";
  return {!requests && !subscribed_ ? Reason::kPublishUnreachable : Reason::kSilent,
          cat("no answer on ", which, " for ", seconds_text(2 * health_.timeout()),
              doubt.empty() ? "" : ". ", doubt)};
}

std::optional<Endpoint> Path::address() const {
  if (peer_) return peer_->endpoint;
  return dial_ ? dial_->last_tried() : std::nullopt;
}

std::optional<wire::Transport> Path::transport() const {
  return pool_ ? std::optional(pool_->peer().transport) : std::nullopt;
}

const wire::Credentials* Path::credentials() const {
  return session_ ? session_->credentials() : nullptr;
}

std::optional<uint16_t> Path::publish_port() const {
  if (credentials() == nullptr) return std::nullopt;
  return context_.sockets.publish_port.value_or(credentials()->publish_port);
}

bool Path::idle() const {
  return !session_ || !publishes_ || (session_->idle() && publishes_->empty());
}

}  // namespace holdfast::link
