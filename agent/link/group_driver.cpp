#include "agent/link/group_driver.h"

#include <algorithm>
#include <numeric>

#include "base/clock.h"
#include "base/log.h"

namespace holdfast::link {
namespace {

uint32_t crc32_of(std::string_view text) {
  uint32_t crc = 0xFFFFFFFF;
  for (const char byte : text) {
    crc ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1U) ^ ((crc & 1U) != 0 ? 0xEDB88320 : 0);
  }
  return ~crc;
}

}  // namespace

std::vector<size_t> order_of_preference(const GroupSpec& spec, std::string_view minion_id,
                                        Random& random) {
  std::vector<size_t> order(spec.masters.size());
  std::iota(order.begin(), order.end(), 0);
  if (spec.order == GroupSpec::Order::kDistributed) {
    // Salt's own choice, so that a mixed fleet is spread the same way.
    const auto chosen = static_cast<ptrdiff_t>(crc32_of(minion_id) % order.size());
    std::rotate(order.begin(), order.begin() + chosen, order.end());
  } else if (spec.order == GroupSpec::Order::kShuffled) {
    // With failback the first master stays the one to return to.
    for (size_t i = spec.failback ? 1 : 0; i < order.size(); ++i) {
      std::swap(order[i], order[i + random.below(order.size() - i)]);
    }
  }
  return order;
}

GroupDriver::GroupDriver(Context& context, GroupSpec spec, const std::vector<Master*>& masters,
                         Callbacks callbacks)
    : context_(context),
      spec_(std::move(spec)),
      callbacks_(std::move(callbacks)),
      timer_(context.loop, [this] {
        apply_pace();
        policy_->handle_timeout(mono_now());
        act();
      }) {
  for (const size_t listed :
       order_of_preference(spec_, context.key_options.minion_id, context.random)) {
    Master* master = masters[listed];
    master->set_callbacks(
        {.on_news = [this, index = masters_.size()](Master::News news) { handle(index, news); },
         .on_job =
             [this, master](Value load) {
               callbacks_.on_publish({spec_.name, master->spec().name, std::move(load)});
             },
         .on_drops =
             [this, master](const std::optional<api::Drops>& drops) {
               callbacks_.on_drops({spec_.name, master->spec().name, drops});
             }});
    masters_.push_back(master);
    announced_.push_back(master->active() ? master->address() : std::nullopt);
    if (master->crowded()) owe_room(true);
  }
}

GroupDriver::~GroupDriver() {
  for (Master* master : masters_) master->abandon();
}

void GroupDriver::restart_policy(Duration startup_spread) {
  failover::GroupOptions options = context_.timing.group;
  options.failback = spec_.failback;
  options.failback_interval = spec_.failback_interval;
  options.startup_spread = startup_spread;
  std::optional<size_t> active;
  for (size_t index = 0; index < masters_.size(); ++index) {
    masters_[index]->abandon();
    if (masters_[index]->active()) active = index;
  }
  policy_ = std::make_unique<failover::Group>(masters_.size(), options, context_.random.next(),
                                              mono_now(), active);
  apply_pace();
  if (active) policy_->handle_suspect(masters_[*active]->suspect(), mono_now());
  if (active) policy_->handle_dropping(masters_[*active]->dropping(), mono_now());
  act();
}

void GroupDriver::check_now() {
  for (size_t index = 0; index < masters_.size(); ++index) {
    masters_[index]->check_now();
    policy_->handle_prospect(index, mono_now());
  }
  act();
}

void GroupDriver::set_fleet(const std::string& master, failover::Fleet fleet) {
  if (std::ranges::count(spec_.masters, master, &MasterSpec::name) == 0) return;
  // Each of them has every key, and its share of the minions.
  const bool shared = spec_.order != GroupSpec::Order::kAsListed &&
                      (spec_.order == GroupSpec::Order::kDistributed || !spec_.failback);
  if (shared && fleet.size != 0) fleet.size = (fleet.size - 1) / masters_.size() + 1;
  for (Master* member : masters_) {
    // A standby has told nothing yet when the whole fleet comes to it.
    if (!shared || member->spec().name == master) member->set_fleet(fleet);
  }
  timer_.start(0s);
}

void GroupDriver::apply_pace() {
  Duration grace{};
  for (const Master* master : masters_) grace = std::max(grace, master->pace().more_grace());
  const Master* working = active();
  policy_->set_pace(grace, working != nullptr ? working->pace().renewal_stretch() : 1);
}

void GroupDriver::owe_room(bool owed) {
  room_by_ = owed ? std::min(room_by_, mono_now() + context_.timing.longest_wait_for_room) : kNever;
}

void GroupDriver::handle(size_t index, Master::News news) {
  const Master& master = *masters_[index];
  const MonoTime now = mono_now();
  apply_pace();
  switch (news) {
    case Master::News::kAnswered:
      policy_->handle_answered(index, now);
      break;
    case Master::News::kUp:
      policy_->handle_up(index, now);
      break;
    case Master::News::kAttemptFailed:
      policy_->handle_failed(index, master.fault().reason, now);
      break;
    case Master::News::kSuspicion:
      policy_->handle_suspect(master.suspect(), now);
      break;
    case Master::News::kLost:
      policy_->handle_lost(master.fault().reason, master.last_round_trip(), now);
      break;
    case Master::News::kGap:
      policy_->handle_gap(master.fault().reason);
      break;
    case Master::News::kAddresses:
      policy_->handle_prospect(index, now);
      break;
    case Master::News::kStanding:
      policy_->handle_address_gone(master.address_gone(), now);
      break;
    case Master::News::kDrops:
      policy_->handle_dropping(master.dropping(), now);
      break;
  }
  act();
}

void GroupDriver::act() {
  while (const auto action = policy_->poll_action()) perform(*action);
  if (const Master* master = active(); master != nullptr && master->outdated()) {
    policy_->handle_outdated(mono_now());
    while (const auto action = policy_->poll_action()) perform(*action);
  }
  Master* working = active();
  // A WebSocket that is configured has renewals only if they were asked for.
  if (working != nullptr && working->transport() != wire::Transport::kTcp && !working->quiet() &&
      context_.sockets.transport != wire::Transport::kWs) {
    policy_->cancel_renewal();
  }
  timer_.start_at(std::min(policy_->next_deadline(), working != nullptr ? room_by_ : kNever));
  for (Master* master : masters_) master->set_needed(working == nullptr);
  // Only now, so that no job comes before its master's connect.
  if (working == nullptr) return;
  if (room_by_ != kNever && (!working->crowded() || mono_now() >= room_by_)) {
    room_by_ = kNever;
    callbacks_.on_room({spec_.name, working->spec().name});
  }
  working->open();
}

void GroupDriver::perform(const failover::Action& action) {
  Master& master = *masters_[action.master];
  std::optional<Endpoint>& announced = announced_[action.master];
  switch (action.kind) {
    case failover::Action::Kind::kDial:
      return master.dial();
    case failover::Action::Kind::kSignIn:
      return master.sign_in();
    case failover::Action::Kind::kAbandon:
      return master.abandon();
    case failover::Action::Kind::kPromote:
      return master.promote(action.reason);
    case failover::Action::Kind::kConnected: {
      const bool moved = action.reason == Reason::kReconnect && announced != master.address();
      announced = master.address();
      return announce_connect(master, moved ? Reason::kAddressChanged : action.reason);
    }
    case failover::Action::Kind::kDisconnected: {
      const bool draining =
          action.reason == Reason::kFailback || action.reason == Reason::kPublishesDropped;
      if (draining) master.retire(action.reason);
      return announce_disconnect(master, announced.value_or(Endpoint()), action.reason, draining);
    }
  }
}

void GroupDriver::announce_connect(const Master& master, Reason reason) {
  api::ConnectEvent event{spec_.name, master.spec().name, master.address().value_or(Endpoint()),
                          reason};
  if (outage_since_) event.outage = mono_now() - *std::exchange(outage_since_, std::nullopt);
  // The master that it replaces is still connected.
  if (std::ranges::count_if(masters_, &Master::active) > 1) event.outage = 0s;
  event.crowded = master.crowded();
  owe_room(event.crowded);
  event.outage_cause = std::exchange(outage_cause_, std::nullopt);
  // A warning, like the loss that it ends: at the default level neither stands without the other.
  log::at(event.outage ? log::Level::kWarning : log::Level::kInfo, "Connected to master ",
          event.master, " at ", event.address.to_string(), " (", name_of(reason), ")",
          event.outage > 0s ? cat(" after ", seconds_text(event.outage.value_or(0s))) : "");
  if (event.crowded) log::info("Master ", event.master, " is busy with other minions");
  callbacks_.on_connect(event);
}

void GroupDriver::announce_disconnect(const Master& master, const Endpoint& address, Reason reason,
                                      bool draining) {
  if (!draining) {
    outage_since_ = master.last_well();
    outage_cause_ = reason;
  }
  const bool planned = reason == Reason::kFailback || reason == Reason::kShutdown;
  log::at(planned ? log::Level::kInfo : log::Level::kWarning, "Disconnected from master ",
          master.spec().name, " (", name_of(reason), "): ", master.fault().detail);
  callbacks_.on_disconnect({spec_.name, master.spec().name, address, reason, master.fault().detail,
                            mono_now() - master.last_well(), draining});
}

Master* GroupDriver::active() const {
  const auto found = std::find_if(masters_.begin(), masters_.end(),
                                  [](Master* master) { return master->active(); });
  return found != masters_.end() ? *found : nullptr;
}

api::MasterStatus GroupDriver::status(const Master& master) const {
  const auto index =
      static_cast<size_t>(std::find(masters_.begin(), masters_.end(), &master) - masters_.begin());
  api::MasterStatus status = master.status();
  status.group = spec_.name;
  if (status.state != api::MasterState::kWaiting) return status;
  const MonoTime next = policy_->next_dial(index);
  if (next != kNever) {
    status.next_attempt_in = std::max<Duration>(0s, next - mono_now());
    return status;
  }
  status.state = api::MasterState::kStandby;
  if (status.reason == Reason::kStartup) {
    status.reason = Reason::kStandby;
    status.detail = "another master of the group is in use";
  }
  return status;
}

}  // namespace holdfast::link
