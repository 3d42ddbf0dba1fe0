#include "failover/simulator/model_minion.h"

#include <algorithm>

namespace holdfast::failover::simulator {
namespace {

constexpr Traffic kHeartbeat{.bytes = 9};
constexpr Traffic kSmallMessage{.bytes = 900};
constexpr Traffic kPartOfALargeMessage{.bytes = 1448, .unfinished_before = 10'000};

}  // namespace

ModelMinion::ModelMinion(World& world, HealthOptions health, const GroupOptions& group)
    : world_(world),
      health_(health),
      group_(world.masters.size(), group, world.random.next(), world.now()) {
  for (size_t i = 0; i < world.masters.size(); ++i) {
    masters_.push_back({resolver::DnsCache({.probe_interval = health.interval}, world.random.next(),
                                           world.now())});
  }
  step();
}

void ModelMinion::later(Duration delay, std::function<void()> event) {
  world_.after(delay, [this, event = std::move(event)] {
    if (world_.stall_left() > 0s) return later(world_.stall_left() + 1ms, event);
    event();
    step();
  });
}

void ModelMinion::later(Duration delay, const PathPtr& path,
                        std::function<void(const PathPtr&)> event) {
  later(delay, [this, path, event = std::move(event)] {
    if (path == active_ || path == masters_[path->master].attempt) event(path);
  });
}

void ModelMinion::act() {
  while (const auto action = group_.poll_action()) perform(*action);
}

void ModelMinion::step() {
  if (group_.next_deadline() <= world_.now()) group_.handle_timeout(world_.now());
  act();
  for (size_t index = 0; index < masters_.size(); ++index) {
    resolve(index);
    if (const PathPtr attempt = masters_[index].attempt)
      attempt->address ? watch(attempt) : dial(attempt);
    act();
  }
  if (active_) watch(PathPtr(active_));
  act();

  const auto announced = std::count_if(masters_.begin(), masters_.end(),
                                       [](const Master& master) { return master.announced; });
  require(announced == (active_ ? 1 : 0), "exactly the active master is announced");
  for (Master& master : masters_) master.dns_cache.set_healthy(active_ != nullptr, world_.now());
  arm();
}

void ModelMinion::arm() {
  MonoTime deadline = group_.next_deadline();
  const auto include = [&](const PathPtr& path) {
    if (!path) return;
    deadline = std::min(deadline,
                        path->health ? path->health->next_deadline() : path->race.next_deadline());
    if (path->workers) deadline = std::min(deadline, path->workers->next_deadline());
  };
  include(active_);
  for (const Master& master : masters_) {
    include(master.attempt);
    deadline = std::min(deadline, master.dns_cache.next_deadline());
  }
  if (deadline >= armed_for_) return;
  armed_for_ = deadline =
      std::max(deadline, world_.now() + std::max<Duration>(1ms, world_.stall_left()));
  world_.after(deadline - world_.now(), [this, deadline] {
    if (armed_for_ != deadline) return;
    armed_for_ = kNever;
    world_.stall_left() > 0s ? arm() : step();
  });
}

void ModelMinion::perform(const Action& action) {
  Master& master = masters_[action.master];
  switch (action.kind) {
    case Action::Kind::kDial:
      world_.note("dial ", action.master);
      require(!master.attempt, "a master has one attempt at a time");
      count(master.dials, kMostDialsAMinute, "dials");
      master.dns_cache.ask_now();
      master.attempt = std::make_shared<Path>(Path{action.master, AddressRace({}, {})});
      return master.attempt->race.handle_addresses(master.addresses);
    case Action::Kind::kSignIn:
      world_.note("sign in to ", action.master);
      count(master.sign_ins, kMostSignInsAMinute, "sign-ins");
      return later(4 * world_.round_trip, master.attempt,
                   [this, deadline = world_.now() + world_.random.between(30s, 60s)](
                       const PathPtr& path) { sign_in(path, deadline); });
    case Action::Kind::kAbandon:
      return master.attempt.reset();
    case Action::Kind::kPromote:
      active_ = std::move(master.attempt);
      active_->health->set_lanes(health_.full_round_every > 1 ? kBothLanes | kFlow : kBothLanes);
      active_->health->set_costly(kBothLanes);
      active_->health->handle_round_trip(world_.round_trip);  // that of proving the subscription
      active_->workers.emplace(WorkerWatchOptions{}, world_.random.next(), world_.now());
      return;
    case Action::Kind::kConnected:
    case Action::Kind::kDisconnected:
      return announce(action);
  }
}

void ModelMinion::announce(const Action& action) {
  const bool connected = action.kind == Action::Kind::kConnected;
  world_.note(connected ? "CONNECTED to " : "DISCONNECTED from ", action.master, ": ",
              name_of(action.reason));
  require(std::exchange(masters_[action.master].announced, connected) != connected,
          "connect and disconnect alternate");
  if (connected && action.reason == Reason::kFailback) ++failbacks_;
}

void ModelMinion::resolve(size_t index) {
  Master& master = masters_[index];
  if (const auto round = master.dns_cache.poll(world_.now()).start) {
    const ModelMaster& model = world_.masters[index];
    master.dns_cache.handle_hosts(
        *round, model.in_hosts_file ? std::vector{model.record} : std::vector<IpAddress>{});
    if (!model.in_hosts_file && !world_.dns_down) {
      later(world_.round_trip, [this, &master, round, record = model.record] {
        master.dns_cache.handle_answer(*round, Family::kV4, {{record}, world_.ttl}, world_.now());
        master.dns_cache.handle_answer(*round, Family::kV6, {}, world_.now());
      });
    }
  }
  const auto before = std::exchange(master.addresses, master.dns_cache.addresses());
  if (master.addresses == before) return;
  if (master.attempt) master.attempt->race.handle_addresses(master.addresses);
  if (active_ && active_->master == index) {
    if (master.dns_cache.standing(*active_->address) != resolver::Standing::kListed) {
      active_->health->check_at(world_.now());
    }
  }
  group_.handle_prospect(index, world_.now());
  act();
}

void ModelMinion::dial(const PathPtr& path) {
  while (const auto address = path->race.poll_attempt(world_.now())) connect(path, *address, 3);
  const Master& master = masters_[path->master];
  if (path->race.lost() && (!master.addresses.empty() || !master.dns_cache.looking()))
    fail(path, Reason::kConnectTimeout);
}

// A SYN goes out at 0, 1 and 3 s, and is given up at 3.5 s.
void ModelMinion::connect(const PathPtr& path, const IpAddress& address, int tries_left) {
  const ModelMaster& model = world_.masters[path->master];
  const bool refused = model.reachable_at(address) && model.ailment == Ailment::kStopped;
  if (refused || tries_left == 0) {
    return later(refused ? world_.round_trip : 0s, path,
                 [](const PathPtr& same) { same->race.handle_failure(); });
  }
  if (working_lanes({.master = path->master,
                     .race = path->race,
                     .address = address,
                     .connected_at = world_.now()}) != kBothLanes) {
    const Duration wait = tries_left == 3 ? 1000ms : tries_left == 2 ? 2000ms : 500ms;
    return later(wait, path, [this, address, tries_left](const PathPtr& same) {
      if (!same->address) connect(same, address, tries_left - 1);
    });
  }
  later(2 * world_.round_trip, path, [this, address, began = world_.now()](const PathPtr& same) {
    if (same->address) return;
    same->address = address;
    same->connected_at = began;
    same->health.emplace(health_, kRequests, world_.now());
    group_.handle_answered(same->master, world_.now());
  });
}

void ModelMinion::sign_in(const PathPtr& path, MonoTime deadline) {
  const Ailment ailment = world_.masters[path->master].ailment;
  const Lanes lanes = working_lanes(*path);
  if ((lanes & kRequests) == 0 || ailment == Ailment::kWorkersStuck) {
    if (world_.now() >= deadline) return fail(path, Reason::kSignInTimeout);
    return later(500ms, path, [this, deadline](const PathPtr& same) { sign_in(same, deadline); });
  }
  if (ailment == Ailment::kKeyPending) return fail(path, Reason::kKeyPending);
  if (lanes != kBothLanes) return fail(path, Reason::kPublishUnreachable);
  group_.handle_up(path->master, world_.now());
}

void ModelMinion::watch(const PathPtr& path) {
  const ModelMaster& model = world_.masters[path->master];
  if (path->connected_at < model.closed_before && model.reachable_at(*path->address))
    return fail(path, Reason::kClosed);
  if (const Lanes due = path->health->handle_timeout(world_.now())) probe(path, due);
  if (path->workers && path->workers->handle_timeout(world_.now()) &&
      model.ailment != Ailment::kWorkersStuck) {
    path->workers->handle_answer(world_.now());
  }
  if (path->health->verdict() == Verdict::kDead) return fail(path, Reason::kSilent);
  if (path->workers && path->workers->stuck()) return fail(path, Reason::kWorkersStuck);
  if (path != active_) return;

  resolver::DnsCache& dns_cache = masters_[path->master].dns_cache;
  const bool overdue = path->health->overdue();
  if (!std::exchange(path->overdue, overdue) && overdue) dns_cache.ask_now();
  const resolver::Standing standing = dns_cache.standing(*path->address);
  group_.handle_address_gone(standing == resolver::Standing::kGone ||
                                 (standing == resolver::Standing::kDoubted && overdue),
                             world_.now());
  const bool suspect = path->health->verdict() == Verdict::kSuspect;
  if (std::exchange(path->suspect, suspect) != suspect)
    group_.handle_suspect(suspect, world_.now());
}

void ModelMinion::probe(const PathPtr& path, Lanes lanes) {
  const ModelMaster& model = world_.masters[path->master];
  if ((lanes & kFlow) != 0 && acknowledges(*path)) {
    later(world_.round_trip, path,
          [this](const PathPtr& same) { same->health->handle_heard(kFlow, world_.now()); });
  }
  lanes &= kBothLanes;
  const Lanes working = working_lanes(*path);
  if (path == active_ && working == kBothLanes && world_.now() < model.download_until) {
    if (lanes == kBothLanes) return download(path, world_.now() + model.queue);
    if (model.overflowing) return;
  }
  if (working != kBothLanes) talk(path);
  if ((lanes & working) == 0) return;
  later(world_.round_trip, path, [this, answered = Lanes(lanes & working)](const PathPtr& same) {
    same->health->handle_round_trip(world_.round_trip);
    same->health->handle_heard(answered, world_.now());
  });
}

// What a master sends unasked. It matters only while a probe is unanswered, so it is made only
// then.
void ModelMinion::talk(const PathPtr& path) {
  for (const Lanes lane : {kRequests, kPublishes}) {
    later(world_.random.between(0s, 500ms), path, [this, lane](const PathPtr& same) {
      if ((audible_lanes(*same) & lane) == 0) return;
      const bool working = (working_lanes(*same) & lane) != 0;
      Traffic traffic = world_.random.chance(0.5) ? kHeartbeat : kSmallMessage;
      if (world_.random.chance(0.3) &&
          (working || std::exchange(world_.masters[same->master].window_left, false))) {
        traffic = kPartOfALargeMessage;
      }
      traffic.acknowledged = working;
      same->health->handle_traffic(lane, traffic, world_.now());
    });
  }
}

// The publisher's answer is behind the whole message. The acknowledgement of its probe and the
// request port's answer only wait in the link's queue.
void ModelMinion::download(const PathPtr& path, MonoTime through_at) {
  if (working_lanes(*path) != kBothLanes) return;
  Traffic traffic = kPartOfALargeMessage;
  const ModelMaster& model = world_.masters[path->master];
  const bool over = world_.now() >= model.download_until;
  traffic.unfinished_for = health_.shortest_timeout;
  traffic.acknowledged = over || world_.now() >= through_at;
  path->health->handle_traffic(kPublishes, traffic, world_.now());
  if (over || (traffic.acknowledged && !model.overflowing))
    return path->health->handle_heard(kRequests, world_.now());
  later(200ms, path, [this, through_at](const PathPtr& same) { download(same, through_at); });
}

void ModelMinion::fail(const PathPtr& path, Reason reason) {
  world_.note(path == active_ ? "connection to " : "attempt at ", path->master,
              " failed: ", name_of(reason));
  if (path != active_) {
    masters_[path->master].attempt.reset();
    return group_.handle_failed(path->master, reason, world_.now());
  }
  const ModelMaster& model = world_.masters[path->master];
  require(model.ailment != Ailment::kNone || model.troubled_at >= path->connected_at,
          "a healthy master is never left");
  active_.reset();
  group_.handle_lost(reason, path->health->round_trip().value_or(0s), world_.now());
}

Lanes ModelMinion::audible_lanes(const Path& path) const {
  const ModelMaster& model = world_.masters[path.master];
  if (!model.reachable_at(*path.address) ||
      path.connected_at < std::max(model.forgotten_before, model.closed_before) ||
      model.ailment == Ailment::kStopped || model.ailment == Ailment::kFrozen) {
    return 0;
  }
  if (model.ailment == Ailment::kMute) return kBothLanes ^ model.one_way_lanes;
  return model.ailment == Ailment::kPublisherFrozen ? kRequests : kBothLanes;
}

Lanes ModelMinion::working_lanes(const Path& path) const {
  const ModelMaster& model = world_.masters[path.master];
  const Lanes heard =
      model.ailment == Ailment::kDeaf ? kBothLanes ^ model.one_way_lanes : kBothLanes;
  return audible_lanes(path) & heard;
}

bool ModelMinion::acknowledges(const Path& path) const {
  const ModelMaster& model = world_.masters[path.master];
  if (model.ailment != Ailment::kFrozen && model.ailment != Ailment::kPublisherFrozen) {
    return (working_lanes(path) & kPublishes) != 0;
  }
  return model.reachable_at(*path.address) &&
         path.connected_at >= std::max(model.forgotten_before, model.closed_before);
}

void ModelMinion::outdate() {
  later(0s, [this] {
    if (active_) group_.handle_outdated(world_.now());
  });
}

void ModelMinion::check_now() {
  later(50ms, [this] {
    for (size_t index = 0; index < masters_.size(); ++index) {
      masters_[index].dns_cache.ask_now();
      group_.handle_prospect(index, world_.now());
      act();
    }
    if (active_) active_->health->check_at(world_.now());
  });
}

void ModelMinion::notice_closed_sockets() {
  later(world_.round_trip / 2, [] {});
}

std::optional<size_t> ModelMinion::answering() const {
  if (!active_ || working_lanes(*active_) != kBothLanes ||
      world_.masters[active_->master].ailment == Ailment::kWorkersStuck) {
    return std::nullopt;
  }
  return active_->master;
}

std::optional<IpAddress> ModelMinion::address() const {
  return active_ ? active_->address : std::nullopt;
}

bool ModelMinion::at_rest() const {
  const auto attempting = [](const Master& master) { return master.attempt != nullptr; };
  return active_ &&
         world_.now() - active_->connected_at > Group::kQuietPeriod + 10 * world_.round_trip &&
         std::none_of(masters_.begin(), masters_.end(), attempting);
}

void ModelMinion::count(std::deque<MonoTime>& times, size_t most, std::string_view what) {
  times.push_back(world_.now());
  while (times.front() <= world_.now() - 1min) times.pop_front();
  if (times.size() > most)
    require(false, cat("a master sees at most ", most, " ", what, " a minute"));
}

void ModelMinion::require(bool condition, std::string_view promise) {
  if (!condition && violation_.empty()) violation_ = promise;
}

}  // namespace holdfast::failover::simulator
