#include "agent/link/master.h"

#include <algorithm>

#include "base/clock.h"
#include "base/log.h"

namespace holdfast::link {
namespace {

// A drained path lingers this long, for the answers to its last publishes.
constexpr Duration kDrainSweep = 1s;
constexpr Duration kSecondSyn = 1s;
// Every so many dials go on without the publish port, in case the master now has another.
constexpr int kPublishPortMisses = 8;

bool needs_an_operator(Reason reason) {
  return reason >= Reason::kSignInFailed || reason == Reason::kTlsFailed ||
         reason == Reason::kProxyFailed;
}

// A master that is merely away is not asked again which transport it speaks.
bool casts_doubt_on_transport(Reason reason) {
  return reason == Reason::kHandshakeFailed || reason == Reason::kProtocolError ||
         reason == Reason::kClosed;
}

}  // namespace

Master::Master(Context& context, MasterSpec spec, const resolver::Options& resolver)
    : context_(context),
      spec_(std::move(spec)),
      pace_(context.timing.pace),
      name_(context.loop, context.sockets.first_hop(spec_.host), resolver,
            [this] { name_changed(); }),
      addresses_(name_.addresses()),
      sweep_timer_(context.loop, [this] { sweep(); }),
      graveyard_(context.loop),
      publish_port_(context.sockets.publish_port),
      since_(mono_now()),
      last_well_(since_) {}

Master::~Master() {
  const Fault gone{Reason::kReconfigured, "the master is no longer in use"};
  abandon();
  bury(std::move(active_), gone);
  for (Leaving& leaving : leaving_) bury(std::move(leaving.path), gone);
}

void Master::apply_timing(const resolver::Policy& policy) {
  name_.set_policy(policy);
  pace_.set_options(context_.timing.pace);
  if (active_) active_->apply_timing();
}

void Master::set_fleet(failover::Fleet fleet) {
  pace_.set_fleet(fleet);
  if (active_) active_->apply_pace();
}

void Master::dial() {
  name_.ask_now();
  dialed_at_ = mono_now();
  DialPlan plan{.host = spec_.host,
                .port = spec_.port,
                .transport = transport_,
                .shunned = shunned_,
                .quiet = context_.timing.avoid_heartbeats && line_->heartbeats.avoidable(),
                .line = line_};
  if (address_ && name_.standing(address_->address) == resolver::Standing::kListed) {
    plan.favourite = address_->address;
  }
  if (publish_port_misses_ < kPublishPortMisses) plan.publish_port = publish_port_;
  attempt_ = std::make_shared<Path>(
      context_, spec_.name, std::move(plan), serials_, pace_,
      Path::Callbacks{.on_change = [this](Path& path) { path_changed(path); },
                      .on_job = [this](Value load) { take_job(std::move(load)); },
                      .on_drop = [this](api::Drops drops) { note_drop(std::move(drops)); }});
  attempt_->follow(name_);
}

void Master::sign_in() {
  ++sign_ins_;
  publish_port_misses_ = 0;
  // One of each family is usually one machine.
  const auto family = attempt_->address().value_or(Endpoint()).address.family;
  pace_.set_has_alternative(std::ranges::count(addresses_, family, &IpAddress::family) > 1);
  attempt_->sign_in();
}

void Master::abandon() {
  bury(std::move(attempt_), {Reason::kStandby, "the attempt was not needed"});
}

void Master::promote(Reason why) {
  const std::optional<Endpoint> before = std::exchange(address_, attempt_->address());
  if (before && address_ && *before != *address_) {
    log::warning(context_.sockets.proxy ? "Proxy" : "Master", " ip address changed from ",
                 before->address.to_string(), " to ", address_->address.to_string());
  }
  if (active_) {
    let_go(std::move(active_), true);
    if (context_.on_renewal) context_.on_renewal(spec_.name);
  } else {
    since_ = mono_now();
    chosen_for_ = why;
    dropping_ = false;
  }
  active_ = std::move(attempt_);
  line_->heartbeats.handle_connected(active_->credentials()->shared.id());
  shunned_.reset();
  logged_.reset();
  doubted_ = suspected_ = false;
}

void Master::open() {
  if (active_) active_->open();
}

void Master::retire(Reason why) {
  fault_ = {why,
            why == Reason::kFailback ? "a preferred master is back" : "the config has changed"};
  if (const auto& drops = drop_watch_.drops(); drops && why == Reason::kPublishesDropped) {
    fault_.detail = drops->fault.detail;
  }
  since_ = last_well_ = mono_now();
  pace_.handle_away();
  let_go(std::move(active_), false);
}

void Master::let_go(std::shared_ptr<Path> path, bool replaced) {
  path->retire();
  leaving_.push_front({std::move(path), replaced});
  sweep_timer_.start(kDrainSweep);
}

void Master::drop(const Fault& fault) {
  if (!active_) return;
  active_->close(fault);
  path_changed(*active_);
}

void Master::check_now() {
  name_.ask_now();
  if (active_) active_->check_now();
  if (attempt_) attempt_->check_now();
}

void Master::keep_trail(Duration interval) {
  if (active_) active_->subscription()->keep_trail(interval);
}

void Master::recall_drops(api::Drops drops) {
  reported_lasting_ = drops.lasting;
  drop_watch_.recall(std::move(drops));
}

bool Master::address_gone() const {
  if (!active_ || !address_ || addresses_.empty()) return false;
  // One answer without our address is enough once that address is slow to answer too.
  const resolver::Standing standing = name_.standing(address_->address);
  return standing == resolver::Standing::kGone ||
         (standing == resolver::Standing::kDoubted && active_->overdue());
}

bool Master::signing_in() const { return attempt_ && attempt_->stage() >= Path::Stage::kSigningIn; }

std::optional<wire::Transport> Master::transport() const {
  if (active_) return active_->transport();
  return context_.sockets.transport ? context_.sockets.transport : transport_;
}

void Master::take_job(Value load) {
  if (drop_watch_.drops()) {
    log::warning("Publishes from master ", spec_.name, " are taken again");
    drop_timer_.start(0s);
  }
  drop_watch_.handle_taken();
  dropping_ = false;
  callbacks_.on_job(std::move(load));
}

void Master::note_drop(api::Drops drops) {
  drop_watch_.handle_dropped(std::move(drops), mono_now());
  dropping_ = drop_watch_.next_deadline() == kNever;
  drop_timer_.start(0s);
}

void Master::report_drops() {
  drop_watch_.handle_timeout(mono_now());
  drop_timer_.start_at(drop_watch_.next_deadline());
  const std::optional<api::Drops> drops = drop_watch_.drops();
  const auto lasting = drops ? std::optional(drops->lasting) : std::nullopt;
  if (std::exchange(reported_lasting_, lasting) != lasting) callbacks_.on_drops(drops);
  if (active_) callbacks_.on_news(News::kDrops);
}

void Master::name_changed() {
  const std::vector<IpAddress> before = std::exchange(addresses_, name_.addresses());
  if (attempt_) attempt_->follow(name_);
  if (active_ && address_) {
    // Health outranks DNS, but an answer without our address is a good time to look.
    const bool doubted = name_.standing(address_->address) != resolver::Standing::kListed;
    if (!std::exchange(doubted_, doubted) && doubted) active_->check_now();
    callbacks_.on_news(News::kStanding);
  }
  const auto is_new = [&](const IpAddress& address) {
    return std::find(before.begin(), before.end(), address) == before.end();
  };
  if (std::any_of(addresses_.begin(), addresses_.end(), is_new))
    callbacks_.on_news(News::kAddresses);
}

void Master::path_changed(Path& path) {
  if (&path == attempt_.get()) return attempt_changed();
  for (Leaving& leaving : leaving_) {
    if (leaving.path.get() == &path) return leaving_changed(leaving);
  }
  if (&path != active_.get()) return;
  if (path.stage() != Path::Stage::kFailed) return health_changed();
  fault_ = path.fault();
  logged_ = fault_.reason;
  if (const wire::Credentials* last = path.credentials();
      last && fault_.reason == Reason::kClosed) {
    line_->heartbeats.handle_hung_up(last->shared.id());
  }
  if (fault_.reason == Reason::kSignInTimeout) pace_.handle_unanswered();
  last_round_trip_ = path.round_trip().value_or(0s);
  since_ = mono_now();
  last_well_ = fault_.reason == Reason::kSilent ? path.last_well() : since_;
  if (fault_.reason == Reason::kWorkersStuck && address_) shunned_ = address_->address;
  for (Leaving& leaving : leaving_) leaving.replaced = false;
  bury(std::move(active_), fault_);
  callbacks_.on_news(News::kLost);
}

void Master::health_changed() {
  if (active_->overdue()) name_.ask_now();
  callbacks_.on_news(News::kStanding);
  if (std::exchange(suspected_, suspect()) == suspect()) return;
  log::info("Master ", spec_.name, suspect() ? " is slow to answer" : " answers again");
  callbacks_.on_news(News::kSuspicion);
}

void Master::attempt_changed() {
  if (const auto port = attempt_->publish_port()) publish_port_ = port;
  if (const auto spoken = attempt_->transport()) transport_ = spoken;
  if (const auto tried = attempt_->address()) last_tried_ = tried;
  if (attempt_->stage() == Path::Stage::kAnswered) {
    if (mono_now() - dialed_at_ >= kSecondSyn) pace_.handle_slow_connect(mono_now());
    return callbacks_.on_news(News::kAnswered);
  }
  if (attempt_->stage() == Path::Stage::kUp) return callbacks_.on_news(News::kUp);
  if (attempt_->stage() != Path::Stage::kFailed) return;
  note_failure(attempt_->fault());
  // An address that answers but does not work would win every race.
  if (attempt_->session() != nullptr && last_tried_) shunned_ = last_tried_->address;
  bury(std::move(attempt_), fault_);
  callbacks_.on_news(News::kAttemptFailed);
}

void Master::note_failure(const Fault& fault) {
  fault_ = fault;
  ++failed_attempts_;
  if (!active_) pace_.handle_away();
  if (fault.reason == Reason::kConnectTimeout) pace_.handle_slow_connect(mono_now());
  if (fault.reason == Reason::kSignInTimeout) pace_.handle_unanswered();
  if (casts_doubt_on_transport(fault.reason)) transport_.reset();
  if (fault.reason == Reason::kPublishUnreachable || fault.reason == Reason::kProxyFailed) {
    ++publish_port_misses_;
  }
  const bool news = std::exchange(logged_, fault.reason) != fault.reason;
  const log::Level level = !news                             ? log::Level::kDebug
                           : needs_an_operator(fault.reason) ? log::Level::kError
                                                             : log::Level::kWarning;
  log::at(level, "Cannot connect to master ", spec_.name, " (", name_of(fault.reason),
          "): ", fault.detail);
}

void Master::leaving_changed(Leaving& leaving) {
  if (!std::exchange(leaving.replaced, false) || !active_) return;
  const Path& old = *leaving.path;
  if (old.stage() == Path::Stage::kFailed) {
    fault_ = old.fault();
    last_well_ = old.last_well();
  } else if (old.address() != active_->address() &&
             old.credentials()->shared.id() != active_->credentials()->shared.id()) {
    // The name now leads to another salt-master, which has not heard of this minion's start.
    fault_ = {Reason::kAddressChanged, "the name has moved to another master"};
    last_well_ = mono_now();
  } else {
    return;
  }
  callbacks_.on_news(News::kGap);
}

void Master::sweep() {
  const bool held = holds_.use_count() > 1 && !active_;
  leaving_.remove_if([&](Leaving& leaving) {
    const Path::Stage stage = leaving.path->stage();
    const bool drained = stage == Path::Stage::kDraining && leaving.path->idle() && !held;
    if (!drained && stage != Path::Stage::kFailed) return false;
    bury(std::move(leaving.path), {Reason::kStandby, "drained"});
    return true;
  });
  if (!leaving_.empty()) sweep_timer_.start(kDrainSweep);
}

// The path may be the caller, so it is freed on the next turn.
void Master::bury(std::shared_ptr<Path> path, const Fault& fault) {
  if (!path) return;
  path->close(fault);
  graveyard_.post([buried = std::move(path)] {});
}

api::Handle Master::request(api::Request request, const std::function<void(api::Reply)>& done) {
  std::shared_ptr<Path> path = active_;
  for (const Leaving& leaving : leaving_) {
    if (!path && leaving.path->stage() != Path::Stage::kFailed) path = leaving.path;
  }
  if (!path) {
    done(tl::unexpected(api::RequestError{api::RequestError::Kind::kNotConnected,
                                          cat("master ", spec_.name, " is not connected")}));
    return {};
  }
  const auto id = path->session()->request(std::move(request), false, done);
  if (!id) {
    done(pass_on(id));
    return {};
  }
  return api::Handle([weak = std::weak_ptr(path), id = *id] {
    if (const auto alive = weak.lock()) alive->session()->cancel(id);
  });
}

api::Handle Master::hold() {
  return api::Handle([held = holds_] {});
}

api::MasterStatus Master::status() const {
  api::MasterStatus status{
      .name = spec_.name,
      .state = attempt_ ? api::MasterState::kConnecting : api::MasterState::kWaiting,
      .address = attempt_ && attempt_->address() ? attempt_->address() : last_tried_,
      .reason = fault_.reason,
      .detail = fault_.detail,
      .for_how_long = mono_now() - since_,
      .sign_ins = sign_ins_,
      .failed_attempts = failed_attempts_,
      .publishes_taken = drop_watch_.taken(),
      .publishes_dropped = drop_watch_.dropped()};
  if (active_) {
    status.state = suspect() ? api::MasterState::kSuspect : api::MasterState::kConnected;
    status.address = address_;
    status.reason = suspect() ? Reason::kSilent : chosen_for_;
    status.detail = suspect() ? "a probe is overdue" : "";
    status.round_trip = active_->round_trip();
    status.probe_interval = active_->probe_interval();
    if (crowded() && !suspect()) status.detail = "the master is busy with other minions";
    status.drops = drop_watch_.drops();
    status.trail = active_->subscription()->trail();
    if (status.drops) {
      status.reason = status.drops->fault.reason;
      status.detail = status.drops->fault.detail;
    }
  } else if (attempt_ && attempt_->kept_waiting()) {
    status.reason = Reason::kSignInTimeout;
    status.detail = "the master is busy or stuck, and its answer is still waited for";
  } else if (!leaving_.empty() && leaving_.front().path->stage() != Path::Stage::kFailed) {
    status.state = api::MasterState::kDraining;
  }
  const ByteCount::Total bytes = line_->bytes.total();
  status.bytes_sent = bytes.sent;
  status.bytes_received = bytes.received;
  if (const auto spoken = transport()) status.transport = name_of(*spoken);
  if (const std::optional<ProxyOptions>& proxy = context_.sockets.proxy)
    status.proxy = proxy->name();
  return status;
}

}  // namespace holdfast::link
