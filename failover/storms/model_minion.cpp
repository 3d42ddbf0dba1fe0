#include "failover/storms/model_minion.h"

#include <utility>

namespace holdfast::failover::storms {
namespace {

constexpr Lanes kPublishLane = 2;
constexpr Duration kRoundTrip = 1ms;
constexpr Duration kRequestTimeout = 60s;
constexpr Duration kProofTimeout = 40s;
// Between a minion's turn and its request for pillar, Salt's Python collects grains.
constexpr Duration kLongestGrains = 2s;

GroupOptions group_options(const Setting& setting) {
  return {.failback = true, .renew_interval = setting.tcp ? 300s : 0s};
}

}  // namespace

ModelMinion::ModelMinion(World& world)
    : world_(world), group_(2, group_options(world.setting), world.random.next(), world.now()) {
  for (Pace& pace : paces_) {
    if (!world.setting.paced) pace.set_options(PaceOptions::none());
    pace.set_probes_connect(world.setting.tcp);
  }
  step();
}

void ModelMinion::at(MonoTime time, const PathPtr& path, Then event) {
  world_.at(time, [this, path, event = std::move(event)] {
    if (path != active_ && path != attempts_.at(path->master)) return;
    event(path);
    step();
  });
}

void ModelMinion::step() {
  const auto act = [this] {
    while (const auto action = group_.poll_action()) perform(*action);
  };
  group_.set_pace(std::max(paces_[0].more_grace(), paces_[1].more_grace()),
                  active_ ? paces_.at(active_->master).renewal_stretch() : 1);
  if (group_.next_deadline() <= world_.now()) group_.handle_timeout(world_.now());
  act();
  for (const PathPtr* path : {&attempts_[0], &attempts_[1], &active_}) {
    if (*path && (*path)->answered) watch(PathPtr(*path));
    act();
  }
  MonoTime deadline = group_.next_deadline();
  for (const PathPtr* path : {&attempts_[0], &attempts_[1], &active_}) {
    if (!*path || !(*path)->answered) continue;
    // Pings that are sure to be answered would be most of the events, so they are only priced.
    const PacedWatch& watched = (*path)->watch;
    const bool sure = !world_.setting.tcp && reaches(**path);
    deadline = std::min(deadline, sure ? watched.crowd().next_deadline() : watched.next_deadline());
  }
  if (active_ && !active_->watch.excused())
    deadline = std::min(deadline, active_->watch.workers().next_deadline());
  if (deadline >= armed_for_) return;
  armed_for_ = deadline;
  world_.at(deadline, [this, deadline] {
    if (armed_for_ != deadline) return;
    armed_for_ = kNever;
    step();
  });
}

void ModelMinion::perform(const Action& action) {
  PathPtr& attempt = attempts_.at(action.master);
  switch (action.kind) {
    case Action::Kind::kDial:
      return dial(action.master);
    case Action::Kind::kSignIn:
      return sign_in(attempt, false);
    case Action::Kind::kAbandon:
      return attempt.reset();
    case Action::Kind::kPromote:
      active_ = std::move(attempt);
      if (action.reason != Reason::kRenewal) return;
      // It may bring the new key, as a sign-in for that would have.
      world_.renewals += std::exchange(wants_key_, false) ? 0 : 1;
      // The old path would drain. Here it ends, so what it still carried is asked again.
      if (expected_on_ == action.master) connected(active_);
      return;
    case Action::Kind::kConnected:
      return connected(active_);
    case Action::Kind::kDisconnected:
      if (action.reason == Reason::kFailback) paces_.at(action.master).handle_away();
      return;
  }
}

void ModelMinion::dial(size_t master) {
  const MonoTime now = world_.now();
  const PathPtr path = attempts_.at(master) = std::make_shared<Path>(
      Path{master, world_.masters[master].run(),
           PacedWatch(paces_.at(master), {}, {}, world_.random.next(), now)});
  if (world_.masters[master].state() == ModelMaster::State::kStopped) {
    return at(now + kRoundTrip, path,
              [this](const PathPtr& same) { fail(same, Reason::kRefused); });
  }
  const Then failed = [this](const PathPtr& same) { fail(same, Reason::kConnectTimeout); };
  const Then answered = [this, now](const PathPtr& same) {
    if (world_.now() - now >= 1s) paces_.at(same->master).handle_slow_connect(world_.now());
    same->answered = true;
    same->connection_idle_at = world_.now();
    same->watch = PacedWatch(paces_.at(same->master), {}, {}, world_.random.next(), world_.now());
    group_.handle_answered(same->master, world_.now());
  };
  connect(
      path, Port::kPublishes,
      [=, this](const PathPtr& same) { connect(same, Port::kRequests, answered, failed); }, failed);
}

// A SYN goes out at 0, 1 and 3 s, and is given up at 3.5 s. The kernel opens a connection, and only
// the publisher is asked to answer on it.
void ModelMinion::connect(const PathPtr& path, Port port, const Then& opened, const Then& failed,
                          size_t syn) {
  constexpr std::array<Duration, 3> kPauses = {1s, 2s, 500ms};
  const MonoTime now = world_.now();
  if (syn == kPauses.size()) return failed ? failed(path) : void();
  const auto taken =
      reaches(*path) ? world_.masters[path->master].connect(port, now) : std::nullopt;
  if (taken) return at((port == Port::kRequests ? now : *taken) + kRoundTrip, path, opened);
  at(now + kPauses.at(syn) + world_.random.between(0s, 20ms), path,
     [=, this](const PathPtr& same) { connect(same, port, opened, failed, syn + 1); });
}

void ModelMinion::ask(const PathPtr& path, Duration work, MonoTime deadline, const Then& answered) {
  if (!reaches(*path) || world_.now() >= deadline) return;
  const Then send = [=, this](const PathPtr& same) {
    ModelMaster& master = world_.masters[same->master];
    const MonoTime now = world_.now();
    const MonoTime done = (work == 0s ? master.sign_in(now) : master.request(work, now));
    world_.pillars += work == kPillarWork ? 1 : 0;
    if (done >= deadline) return;
    at(done + kRoundTrip, same, [=, this](const PathPtr& again) {
      if (!reaches(*again)) return;
      again->connection_idle_at = world_.now();
      if (work != 0s) again->watch.workers().handle_answer(world_.now());
      answered(again);
    });
  };
  const bool idle = world_.now() - std::exchange(path->connection_idle_at, {}) < 1s;
  if (!world_.setting.tcp || idle) return send(path);
  connect(path, Port::kRequests, send,
          [=, this](const PathPtr& same) { ask(same, work, deadline, answered); });
}

// As masters::Request does: again after each timeout.
void ModelMinion::insist(const PathPtr& path, Duration work, const Then& answered) {
  const auto done = std::make_shared<bool>(false);
  const MonoTime deadline = world_.now() + kRequestTimeout;
  ask(path, work, deadline, [=](const PathPtr& same) {
    *done = true;
    answered(same);
  });
  at(deadline + 250ms, path, [=, this](const PathPtr& same) {
    if (!*done) insist(same, work, answered);
  });
}

void ModelMinion::sign_in(const PathPtr& path, bool new_key) {
  Pace& pace = paces_.at(path->master);
  const MonoTime sent = world_.now() + pace.sign_in_delay(new_key, world_.now(), world_.random);
  const Patience patience = pace.patience(world_.random.between(30s, 60s), world_.now());
  path->watch.crowd().handle_signing_in(patience, sent);
  const Then signed_in = [this, new_key, &pace](const PathPtr& same) {
    const Patience for_proof = pace.patience(kProofTimeout, world_.now());
    if (same->watch.crowd().handle_signed_in(for_proof, world_.now())) {
      prove(same, for_proof.longest);
    } else {
      pace.handle_signed_in(0s, world_.now());
    }
    if (new_key) {
      wants_key_ = false;
      return insist(same, kEventWork, [this](const PathPtr& again) { arrive(again->master); });
    }
    same->watch.set_lanes(kRequestLane | kPublishLane);
    same->watch.health().check_at(world_.now() + 3500ms);
  };
  at(sent, path,
     [=, this](const PathPtr& same) { ask(same, 0s, sent + patience.longest, signed_in); });
}

void ModelMinion::prove(const PathPtr& path, Duration timeout) {
  ask(path, kProofWork, world_.now() + timeout, [this](const PathPtr& same) {
    Pace& pace = paces_.at(same->master);
    const bool possible = world_.setting.paced && !pace.known_to_be_small();
    pace.handle_signed_in(same->watch.crowd().handle_proved(possible, world_.now()), world_.now());
    if (same != active_) group_.handle_up(same->master, world_.now());
  });
}

void ModelMinion::connected(const PathPtr& path) {
  insist(path, kEventWork, [this](const PathPtr&) {
    if (!world_.setting.extension) return;
    for (Pace& pace : paces_) pace.set_fleet({world_.setting.minions, world_.setting.cores});
  });
  path->wants_pillar = pillar_from_ != path->master;
  if (!path->wants_pillar) send_start_events(path);
}

void ModelMinion::send_start_events(const PathPtr& path) {
  insist(path, kEventWork, [this](const PathPtr& same) {
    insist(same, kEventWork, [this](const PathPtr& again) { arrive(again->master); });
  });
}

void ModelMinion::watch(const PathPtr& path) {
  const MonoTime now = world_.now();
  const Crowd::Step step = path->watch.crowd().handle_timeout(now);
  if (step == Crowd::Step::kGiveUp) return fail(path, Reason::kSignInTimeout);
  if (step == Crowd::Step::kEcho) {
    ask(path, kEchoWork, now + Crowd::kEchoTimeout,
        [this, now](const PathPtr& same) { same->watch.crowd().handle_echo(now, world_.now()); });
  }
  if (const Lanes due = path->watch.handle_timeout(now)) probe(path, due);
  if (path->watch.health().verdict() == Verdict::kDead) return fail(path, Reason::kSilent);
  if (path != active_) return;

  if (!path->watch.excused() && path->watch.workers().handle_timeout(now)) {
    const Duration work = ++path->worker_probes % 4 == 0 ? kProofWork : kEchoWork;
    ask(path, work, now + path->watch.worker_options().timeout * 4 / 3, [](const auto&) {});
  }
  if (path->watch.workers().stuck()) return fail(path, Reason::kWorkersStuck);
  if (!path->watch.crowd().crowded() && std::exchange(path->wants_pillar, false)) {
    at(now + world_.random.between(0s, kLongestGrains), path, [this](const PathPtr& same) {
      insist(same, kPillarWork, [this](const PathPtr& again) {
        pillar_from_ = again->master;
        send_start_events(again);
      });
    });
  }
  const bool suspect = path->watch.health().verdict() == Verdict::kSuspect;
  if (std::exchange(path->suspect, suspect) != suspect) group_.handle_suspect(suspect, now);
}

void ModelMinion::probe(const PathPtr& path, Lanes lanes) {
  for (const Lanes lane : {kRequestLane, kPublishLane}) {
    if ((lanes & lane) == 0 || !reaches(*path)) continue;
    const Then heard = [this, lane](const PathPtr& same) {
      same->watch.handle_heard(lane, world_.now());
    };
    if (world_.setting.tcp) {
      connect(path, lane == kRequestLane ? Port::kRequests : Port::kPublishes, heard);
    } else {
      heard(path);
    }
  }
}

void ModelMinion::fail(const PathPtr& path, Reason reason) {
  Pace& pace = paces_.at(path->master);
  if (reason == Reason::kConnectTimeout) pace.handle_slow_connect(world_.now());
  if (reason == Reason::kSignInTimeout) pace.handle_unanswered();
  if (path != active_) {
    if (!active_ || active_->master != path->master) pace.handle_away();
    attempts_.at(path->master).reset();
    return group_.handle_failed(path->master, reason, world_.now());
  }
  world_.false_alarms += reaches(*path) ? 1 : 0;
  active_.reset();
  group_.handle_lost(reason, kRoundTrip, world_.now());
}

void ModelMinion::arrive(size_t master) {
  if (expected_on_ != master) return;
  expected_on_.reset();
  --world_.away;
}

bool ModelMinion::reaches(const Path& path) const {
  const ModelMaster& master = world_.masters[path.master];
  return master.state() == ModelMaster::State::kUp && master.run() == path.run;
}

void ModelMinion::expect_on(size_t master) {
  if (!std::exchange(expected_on_, master)) ++world_.away;
}

void ModelMinion::notice_closed_sockets() {
  if (active_ && !reaches(*active_)) fail(PathPtr(active_), Reason::kClosed);
  step();
}

void ModelMinion::resume_pings() {
  world_.at(world_.now() + world_.random.between(0s, probe_interval()), [this] { step(); });
}

void ModelMinion::take_job_under_new_key() {
  wants_key_ = active_ != nullptr;
  if (active_) sign_in(active_, true);
  step();
}

Duration ModelMinion::probe_interval() const { return active_ ? active_->watch.interval() : 0s; }

}  // namespace holdfast::failover::storms
