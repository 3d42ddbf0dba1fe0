#include "agent/link/path.h"

#include "base/clock.h"
#include "base/log.h"

namespace holdfast::link {
namespace {

using failover::kRequestLane;
constexpr failover::Lanes kPublisherLane = 2;
// Without a ping: that our own publish connection is acknowledged.
constexpr failover::Lanes kFlowLane = 4;
// A sealed probe costs a master more than twice what an echo does, and only adds that our key still
// holds.
constexpr unsigned kSealedProbeEvery = 4;
// About as long between two of them as without a broker.
constexpr unsigned kSealedProbeThroughABrokerEvery = 56;
constexpr unsigned kSealedIsDue = kSealedProbeEvery * kSealedProbeThroughABrokerEvery - 1;

}  // namespace

Path::Path(Context& context, std::string master, DialPlan plan, wire::SerialWindow& serials,
           failover::Pace& pace, Callbacks callbacks)
    : context_(context),
      master_(std::move(master)),
      serials_(serials),
      pace_(pace),
      callbacks_(std::move(callbacks)),
      watch_(pace, context.timing.health, context.timing.workers, context.random.next(),
             mono_now()),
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
  pace_.set_probes_connect(!peer_->is_zeromq());
  watch_ = failover::PacedWatch(pace_, context_.timing.health, context_.timing.workers,
                                context_.random.next(), mono_now());
  // No probe has measured it by the time that the sign-in and its proof are answered.
  watch_.crowd().set_round_trip((*outcome)->round_trip());
  pool_.emplace(
      context_, std::move(*outcome),
      RequestPool::Callbacks{
          .on_heard = [this] { heard(kRequestLane); },
          .on_traffic = [this](const auto& traffic) { received(kRequestLane, traffic); },
          .on_round_trip = [this](Duration sample) { watch_.health().handle_round_trip(sample); },
          .on_upload = [this] { watch_.health().handle_upload(mono_now()); },
          .on_download = [this] { watch_.health().handle_download(mono_now()); },
          .on_trouble = [this] { check_now(); },
          .on_lost = [this](const Fault& fault) { fail(fault); },
          .patience = [this] { return 2 * watch_.health().timeout(); },
          .excused = [this] { return watch_.excused(); }});
  session_.emplace(context_, *pool_,
                   Session::Callbacks{.plan_sign_in =
                                          [this](Duration pause, bool new_key) {
                                            return plan_sign_in(pause, new_key);
                                          },
                                      .on_signed_in = [this] { signed_in(); },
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

Session::Plan Path::plan_sign_in(Duration pause, bool new_key) {
  const MonoTime now = mono_now();
  const Duration usual =
      context_.timing.sign_in_timeout.value_or(context_.random.between(30s, 60s));
  const failover::Patience patience = pace_.patience(usual, now);
  pause += pace_.sign_in_delay(new_key, now, context_.random);
  watch_.crowd().handle_signing_in(patience, now + pause);
  said_waiting_ = false;
  // The session's callers must not be called back.
  timer_.start(0s);
  return {pause, patience.longest};
}

void Path::signed_in() {
  const failover::Patience patience =
      pace_.patience(context_.timing.workers.timeout * 4 / 3, mono_now());
  // On TCP a master can sign us in with every worker stopped.
  const bool needs_proof = watch_.crowd().handle_signed_in(patience, mono_now());
  if (!needs_proof) pace_.handle_signed_in(0s, mono_now());
  if (stage_ == Stage::kSigningIn) subscribe();
  if (needs_proof && !std::exchange(proof_asked_, true)) probe_workers(patience.longest, true);
  timer_.start(0s);
  published_.handle_signed_in();
  if (publishes_) publishes_->handle_signed_in();
  if (stage_ != Stage::kSigningIn) return;
  // Not every schedule has rounds, and the subscription needs a time limit.
  watch_.health().check_at(mono_now() + context_.timing.connect_timeout());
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
          .on_envelope =
              [this](Result<Value> envelope) {
                published_.handle_publish(mono_now());
                publishes_->take(std::move(envelope));
              },
          .on_publisher_heard = [this] { heard(stage_ == Stage::kRetiring ? 0 : kPublisherLane); },
          .on_traffic = on_traffic,
          .on_round_trip = [this](Duration sample) { watch_.health().handle_round_trip(sample); },
          .on_finished = [this] { enter(Stage::kDraining); },
          .on_lost = on_lost,
          .on_heartbeat =
              [this] {
                if (stage_ == Stage::kUp && outdated()) callbacks_.on_change(*this);
              }});
}

// With no arguments, _mine_get makes a worker check our key and do nothing else.
void Path::probe_workers(Duration timeout, bool proof) {
  const auto done = [this, proof](const api::Reply& reply) {
    using Kind = api::RequestError::Kind;
    if (proof) proof_asked_ = false;
    // On a path that is up, a proof that fails must end the wait for it too.
    if (proof && stage_ != Stage::kFailed && watch_.crowd().proving()) {
      const MonoTime now = mono_now();
      const Duration queue = watch_.crowd().handle_proved(reply && !pace_.known_to_be_small(), now);
      if (reply) pace_.handle_signed_in(queue, now);
      timer_.start(0s);
    }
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
  HOLDFAST_CHECK(session_ &&
                 session_->request({.load = Value::map({{"cmd", "_mine_get"}}), .timeout = timeout},
                                   true, done));
}

void Path::echo_off_workers(Duration timeout) {
  const auto done = [this, sent = mono_now()](const api::Reply& reply) {
    // Anything else is an error from the master's router, which no worker has seen.
    const Value echo = reply ? wire::unpack(*reply).value_or(Value()) : Value();
    if (echo["cmd"].text() != "ping") return;
    heard_from_a_worker();
    watch_.crowd().handle_echo(sent, mono_now());
    timer_.start(0s);
  };
  const api::Request ping{.load = Value::map({{"cmd", "ping"}}), .timeout = timeout, .clear = true};
  HOLDFAST_CHECK(session_ && session_->request(ping, true, done));
}

// Salt lets no extension add a kind of request, so this rides on the one for the environments.
void Path::count_publishes(Duration timeout) {
  const auto done = [this, asked_at = mono_now()](const api::Reply& reply) {
    if (stage_ != Stage::kUp) return;
    if (!reply) {
      // That probe knows what to make of a refusal.
      if (reply.error().kind == api::RequestError::Kind::kRefused) worker_probes_ = kSealedIsDue;
      return;
    }
    const auto count = wire::unpack(*reply).value_or(Value())["publishes"].as_uint();
    if (!published_.handle_answer(count, asked_at, mono_now())) return;
    if (!broker_) return fail({Reason::kSilent, "the master's publishes do not arrive"});
    if (subscription_) subscription_->prod_broker();
    const Fault fault{Reason::kPublishesDropped,
                      "the master's publishes do not arrive. Check that the ZeroMQ broker can "
                      "reach the master's publish port, or restart the broker"};
    log::error("Master ", master_, ": ", fault.detail);
    if (callbacks_.on_drop) callbacks_.on_drop({fault, true});
  };
  const Value load = Value::map({{"cmd", "_file_envs"}, {"holdfast", "publishes"}});
  HOLDFAST_CHECK(session_ && session_->request({.load = load, .timeout = timeout}, true, done));
}

// No probe goes the whole way that a publish does, and no renewal makes up for that.
bool Path::may_be_deaf() const {
  return broker_ ||
         (transport() == wire::Transport::kWs && subscription_ && !subscription_->has_ping());
}

void Path::prove() {
  if (stage_ != Stage::kProving || !subscribed_ || !worker_answered_) return;
  if (subscription_ && subscription_->to_broker()) {
    log::info("Master ", master_, " is behind a ZeroMQ broker, so its workers are probed");
    broker_.emplace(context_.timing.health, context_.timing.workers, context_.random.next(),
                    mono_now());
  }
  crowded_ = watch_.crowd().crowded();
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
  watch_.set_lanes(lanes());
  settle();
  if (stage_ == stage) callbacks_.on_change(*this);
}

failover::Lanes Path::lanes() const {
  if (stage_ < Stage::kProving || stage_ > Stage::kRetiring) return kRequestLane;
  return kRequestLane | kPublisherLane | (peer_ && peer_->has_publish_ping() ? 0 : kFlowLane);
}

// Those that are probed by opening a connection.
failover::Lanes Path::costly_lanes() const {
  if (stage_ != Stage::kUp || !peer_ || !subscription_) return 0;
  return (peer_->has_request_ping() ? 0 : kRequestLane) |
         (subscription_->has_ping() ? 0 : kPublisherLane);
}

bool Path::outdated() const {
  if (!peer_ || !peer_->is_zeromq()) return false;
  return peer_->quiet != (context_.timing.avoid_heartbeats && peer_->line->heartbeats.avoidable());
}

void Path::check_now() {
  if (stage_ == Stage::kDialing || stage_ == Stage::kFailed) return;
  watch_.health().check_at(mono_now());
  timer_.start(0s);
}

void Path::apply_timing() {
  watch_.set_options(context_.timing.health, context_.timing.workers);
  apply_pace();
  check_now();
}

void Path::apply_pace() {
  if (stage_ == Stage::kDialing || stage_ == Stage::kFailed) return;
  watch_.follow(mono_now());
  timer_.start(0s);
}

void Path::heard(failover::Lanes lanes) {
  if (watch_.health().silent() == 0) return watch_.handle_heard(lanes, mono_now());
  if (flow_probed_ && subscription_ && subscription_->flow_acknowledged()) lanes |= kFlowLane;
  watch_.handle_heard(lanes, mono_now());
  settle();
}

void Path::received(failover::Lanes lanes, const failover::Traffic& traffic) {
  if (!traffic.more_than_a_heartbeat()) return;
  const MonoTime now = mono_now();
  // A broker has nothing of its own to say.
  if (broker_) broker_->handle_excuse(now);
  const bool waiting = watch_.health().silent() != 0;
  watch_.health().handle_traffic(lanes, traffic, now);
  if (waiting) settle();
}

void Path::heard_from_a_worker() {
  watch_.workers().handle_answer(mono_now());
  if (!broker_) return;
  broker_->handle_answer(mono_now());
  // A long patience may have set the timer past the next probe. A reply must not call back.
  if (stage_ == Stage::kUp) timer_.start(0s);
}

void Path::watch_workers(MonoTime now) {
  if (watch_.excused()) return;
  bool due = watch_.workers().handle_timeout(now);
  if (broker_) {
    broker_->set_options(pace_.through_a_broker(context_.timing.health), watch_.worker_options(),
                         now);
    // All requests share the broker's one connection, where a probe cannot overtake an upload.
    if (pool_ && pool_->carrying_bulk()) broker_->handle_excuse(now);
    due = broker_->handle_timeout(now) || due;
  }
  if (!due) return;
  const unsigned every = broker_ ? kSealedProbeThroughABrokerEvery : kSealedProbeEvery;
  const Duration timeout = watch_.worker_options().timeout * 4 / 3;
  if (may_be_deaf() && worker_probes_ != kSealedIsDue &&
      published_.should_ask(watch_.worker_options().interval, now)) {
    worker_probes_ = 0;
    return count_publishes(timeout);
  }
  ++worker_probes_ % every == 0 ? probe_workers(timeout, false) : echo_off_workers(timeout);
}

void Path::watch_crowd(MonoTime now) {
  using Step = failover::Crowd::Step;
  const Duration waited = watch_.crowd().kept_waiting(now);
  const bool proving = watch_.crowd().proving();
  const Step step = watch_.crowd().handle_timeout(now);
  // A path that is up has had its proof, and its workers are watched.
  if (step == Step::kGiveUp && (!proving || stage_ == Stage::kProving)) {
    return fail({Reason::kSignInTimeout, cat(proving ? "first request" : "signing in",
                                             ": no reply in ", seconds_text(waited))});
  }
  if (step != Step::kEcho) return;
  if (waited > 0s && !std::exchange(said_waiting_, true)) {
    log::warning("Master ", master_, " has not answered in ", seconds_text(waited),
                 ". It is busy or stuck, and asking again would not help");
  }
  echo_off_workers(failover::Crowd::kEchoTimeout);
}

void Path::tick() {
  // No event tells of an acknowledgement, so it is looked for before the lane is judged.
  heard(0);
  if (stage_ == Stage::kFailed) return;
  const MonoTime now = mono_now();
  watch_crowd(now);
  if (stage_ == Stage::kFailed) return;
  if (subscription_ && subscription_->downloading(now)) {
    watch_.health().handle_download(now);
    published_.handle_publish(now);
  }
  watch_.health().set_costly(costly_lanes());
  const failover::Lanes due = watch_.handle_timeout(now);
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
  watch_.follow(mono_now());
  if (watch_.health().verdict() == failover::Verdict::kDead) return fail(silence());
  if (watch_.workers().stuck()) {
    return fail({Reason::kWorkersStuck, "the master's workers have stopped answering"});
  }
  if (broker_ && broker_->gone()) {
    return fail({Reason::kWorkersStuck,
                 cat("the ZeroMQ broker answers, but for ", seconds_text(broker_->patience()),
                     " its master has not. That is down, cut off from the broker, or overloaded")});
  }
  timer_.start_at(next_deadline());
  const bool suspect = watch_.health().verdict() == failover::Verdict::kSuspect;
  // Signing in for a new key does not end a crowd.
  const bool crowded = watch_.crowd().crowded() || (crowded_ && watch_.crowd().excuses());
  const bool changed =
      suspect != suspect_ || watch_.health().overdue() != overdue_ || crowded != crowded_;
  crowded_ = crowded;
  suspect_ = suspect;
  overdue_ = watch_.health().overdue();
  if (changed && stage_ == Stage::kUp) callbacks_.on_change(*this);
}

MonoTime Path::next_deadline() const {
  if (stage_ != Stage::kUp || watch_.excused()) return watch_.next_deadline();
  return std::min({watch_.next_deadline(), watch_.workers().next_deadline(),
                   broker_ ? broker_->next_deadline() : kNever});
}

Fault Path::silence() const {
  const bool requests = (watch_.health().silent() & kRequestLane) != 0;
  const bool publishes = (watch_.health().silent() & (kPublisherLane | kFlowLane)) != 0;
  const std::string_view which = !publishes  ? "the request port"
                                 : !requests ? "the publish port"
                                             : "either port";
  const std::string_view doubt = subscription_ ? subscription_->doubt() : "";
  return {!requests && !subscribed_ ? Reason::kPublishUnreachable : Reason::kSilent,
          cat("no answer on ", which, " for ", seconds_text(2 * watch_.health().timeout()),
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

bool Path::kept_waiting() const { return watch_.crowd().kept_waiting(mono_now()) > 0s; }

bool Path::idle() const {
  return !session_ || !publishes_ || (session_->idle() && publishes_->empty());
}

}  // namespace holdfast::link
