#include "failover/group.h"

#include <algorithm>
#include <numeric>

#include "base/result.h"

namespace holdfast::failover {
namespace {

constexpr Duration kShortestDialGrace = 250ms;
// However often the network changes, a master is dialed no more often than this because of it.
constexpr Duration kProspectSpacing = 500ms;

enum class Blame { kWay, kSignIn, kOperator };

Blame blame_for(Reason reason) {
  switch (reason) {
    case Reason::kSignInTimeout:
    case Reason::kSignInFailed:
      return Blame::kSignIn;
    case Reason::kRequestsRefused:
    case Reason::kKeyPending:
    case Reason::kKeyRejected:
    case Reason::kMasterFull:
    case Reason::kMasterTooOld:
    case Reason::kMasterKeyMismatch:
    case Reason::kKeyFileError:
    case Reason::kUnsupportedAlgorithm:
      return Blame::kOperator;
    default:
      return Blame::kWay;
  }
}

}  // namespace

Group::Master::Master(const GroupOptions& options)
    : redial(options.redial),
      sign_in_again(options.sign_in_again),
      acceptance(options.acceptance),
      flapping(options.redial) {}

Group::Group(size_t masters, GroupOptions options, uint64_t seed, MonoTime now,
             std::optional<size_t> active)
    : options_(options), random_(seed), masters_(masters, Master(options)) {
  const MonoTime start = now + random_.between(0s, options_.startup_spread);
  if (active) {
    become_active(*active, now);
  } else {
    for (Master& master : masters_) master.not_before = master.soonest = start;
  }
  decide(now);
}

void Group::handle_answered(size_t master, MonoTime now) {
  Master& answered = masters_[master];
  HOLDFAST_CHECK(answered.attempt == Attempt::kDialing);
  answered.attempt = Attempt::kAnswered;

  decide(now);
}

void Group::handle_up(size_t master, MonoTime now) {
  HOLDFAST_CHECK(masters_[master].attempt == Attempt::kSigningIn);
  masters_[master].attempt = Attempt::kNone;
  if (active_ == master) {
    const Reason why = address_gone_ ? Reason::kAddressChanged : Reason::kRenewal;
    actions_.push_back({Action::Kind::kPromote, master, why});
  } else {
    const Reason why = dropping_         ? Reason::kFailover
                       : active_         ? Reason::kFailback
                       : !lost_          ? Reason::kStartup
                       : lost_ == master ? Reason::kReconnect
                                         : Reason::kFailover;
    actions_.push_back({Action::Kind::kPromote, master, why});
    actions_.push_back({Action::Kind::kConnected, master, why});
    if (active_) {
      actions_.push_back(
          {Action::Kind::kDisconnected, *active_, dropping_ ? Reason::kPublishesDropped : why});
      if (std::exchange(dropping_, false)) shun(masters_[*active_], now);
    }
    by_failback_ = why == Reason::kFailback;
  }
  become_active(master, now);
  decide(now);
}

void Group::shun(Master& master, MonoTime now) {
  const bool again = std::exchange(master.left_for_drops, true);
  master.shunned_until = now + (again ? kLongestHoldOff : kStablePeriod);
}

void Group::become_active(size_t master, MonoTime now) {
  if (active_ != master) {
    active_since_ = now;
    for (Master& other : masters_) other.failback_at = now + hold_off(other);
  }
  active_ = master;
  suspect_ = address_gone_ = outdated_ = false;
  renewed_at_ = now;
  renew_after_ = random_.between(options_.renew_interval * 4 / 5, options_.renew_interval);
}

void Group::handle_failed(size_t master, Reason reason, MonoTime now) {
  Master& failed = masters_[master];
  HOLDFAST_CHECK(failed.attempt != Attempt::kNone);
  failed.attempt = Attempt::kNone;
  const Blame blame = blame_for(reason);
  Backoff& backoff = blame == Blame::kWay      ? failed.redial
                     : blame == Blame::kSignIn ? failed.sign_in_again
                                               : failed.acceptance;
  failed.not_before = now + backoff.next(random_);
  failed.soonest = blame == Blame::kWay ? failed.dialed_at + kProspectSpacing : failed.not_before;
  failed.failback_at = std::max(failed.failback_at, now + options_.failback_interval);
  decide(now);
}

void Group::handle_suspect(bool suspect, MonoTime now) {
  HOLDFAST_CHECK(active_.has_value());
  if (suspect && !suspect_) shorten_waits(now);
  suspect_ = suspect;
  decide(now);
}

void Group::handle_lost(Reason reason, Duration round_trip, MonoTime now) {
  HOLDFAST_CHECK(active_.has_value());
  lost_ = std::exchange(active_, std::nullopt);
  actions_.push_back({Action::Kind::kDisconnected, *lost_, reason});
  // Its handshake would be answered, and would prove nothing.
  shun_lost_ = std::exchange(dropping_, false) || reason == Reason::kWorkersStuck;
  dial_grace_ = std::max(kShortestDialGrace, 4 * round_trip);
  suspect_ = address_gone_ = false;

  Master& lost = masters_[*lost_];
  const Duration lasted = now - active_since_;
  if (lasted >= kStablePeriod) {
    lost.failed_failbacks = 0;
  } else if (by_failback_) {
    ++lost.failed_failbacks;
  }
  if (lasted >= kQuietPeriod) {
    for (Backoff* backoff : {&lost.redial, &lost.sign_in_again, &lost.acceptance, &lost.flapping}) {
      backoff->reset();
    }
  }
  shorten_waits(now);
  // The first loss after a quiet period is followed up at once.
  const bool first = lost.flapping.failures() == 0;
  const Duration flap_wait = lost.flapping.next(random_);
  const MonoTime earliest = now + random_.between(0s, options_.reconnect_spread);
  for (Master& master : masters_) {
    const MonoTime floor = &master == &lost && !first ? earliest + flap_wait : earliest;
    master.not_before = std::max(master.not_before, floor);
    master.soonest = std::max(master.soonest, floor);
  }
  decide(now);
}

void Group::handle_address_gone(bool gone, MonoTime now) {
  HOLDFAST_CHECK(active_.has_value());
  if (gone == address_gone_) return;
  address_gone_ = gone;
  // An attempt that is under way may be to the address that has gone.
  abandon(*active_);
  handle_prospect(*active_, now);
}

void Group::handle_dropping(bool dropping, MonoTime now) {
  HOLDFAST_CHECK(active_.has_value());
  if (!dropping) {
    masters_[*active_].left_for_drops = false;
    masters_[*active_].shunned_until = {};
  }
  if (std::exchange(dropping_, dropping) != dropping) decide(now);
}

void Group::handle_outdated(MonoTime now) {
  HOLDFAST_CHECK(active_.has_value());
  if (!std::exchange(outdated_, true)) decide(now);
}

void Group::handle_gap(Reason reason) {
  HOLDFAST_CHECK(active_.has_value());
  actions_.push_back({Action::Kind::kDisconnected, *active_, reason});
  actions_.push_back({Action::Kind::kConnected, *active_, Reason::kReconnect});
}

void Group::handle_prospect(size_t master, MonoTime now) {
  masters_[master].not_before = std::min(masters_[master].not_before, masters_[master].soonest);
  decide(now);
}

void Group::shorten_waits(MonoTime now) {
  for (Master& master : masters_) {
    // Unless it has only just failed, a master's last failure says nothing about it now.
    master.not_before = std::min(master.not_before, std::max(master.soonest, now));
  }
}

std::optional<Action> Group::poll_action() {
  if (actions_.empty()) return std::nullopt;
  const Action action = actions_.front();
  actions_.pop_front();
  return action;
}

MonoTime Group::replaces_from(size_t master) const {
  if (active_ == master) return address_gone_ || outdated_ ? MonoTime() : renew_at();
  const Master& other = masters_[master];
  if (dropping_) return other.shunned_until;
  if (!options_.failback || master > active_) return kNever;
  return std::max(other.failback_at, other.shunned_until);
}

MonoTime Group::renew_at() const {
  if (renew_after_ == 0s) return kNever;
  return renewed_at_ + std::chrono::round<Duration>(renew_after_ * renewal_stretch_);
}

MonoTime Group::next_dial(size_t master) const {
  const MonoTime wanted_from = !active_ || suspect_ ? MonoTime() : replaces_from(master);
  return std::max(wanted_from, masters_[master].not_before);
}

void Group::decide(MonoTime now) {
  deadline_ = kNever;
  for (size_t index = 0; index < masters_.size(); ++index) {
    Master& master = masters_[index];
    const bool replaces = active_ && replaces_from(index) <= now;
    if (active_ && !suspect_ && !replaces) abandon(index);
    if (master.attempt == Attempt::kAnswered && replaces) sign_in(index, now);
    if (master.attempt != Attempt::kNone) continue;
    if (const MonoTime due = next_dial(index); due > now) {
      deadline_ = std::min(deadline_, due);
      continue;
    }
    master.attempt = Attempt::kDialing;
    master.dialed_at = now;
    // Spaces out the dials of a connection that keeps turning suspect and recovering.
    master.not_before = master.soonest = now + kProspectSpacing;
    actions_.push_back({Action::Kind::kDial, index});
  }
  if (!active_) let_best_sign_in(now);
}

void Group::let_best_sign_in(MonoTime now) {
  for (const size_t index : ranking()) {
    if (masters_[index].attempt == Attempt::kAnswered) sign_in(index, now);
    if (const MonoTime until = holds_others_until(masters_[index]); until > now) {
      deadline_ = std::min(deadline_, until);
      return;
    }
  }
}

MonoTime Group::holds_others_until(const Master& master) const {
  if (master.attempt == Attempt::kSigningIn) {
    return master.signing_in_since + options_.sign_in_grace + more_grace_;
  }
  if (master.attempt != Attempt::kDialing) return {};
  return master.dialed_at + dial_grace_;
}

std::vector<size_t> Group::ranking() const {
  std::vector<size_t> order(masters_.size());
  std::iota(order.begin(), order.end(), 0);
  if (!lost_) return order;
  const auto lost = order.begin() + static_cast<ptrdiff_t>(*lost_);
  // With failback the others keep their order of preference; without, they are taken in turn.
  std::rotate(order.begin(), lost, options_.failback ? lost + 1 : order.end());
  if (shun_lost_) std::rotate(order.begin(), order.begin() + 1, order.end());
  return order;
}

void Group::sign_in(size_t master, MonoTime now) {
  masters_[master].attempt = Attempt::kSigningIn;
  masters_[master].signing_in_since = now;
  actions_.push_back({Action::Kind::kSignIn, master});
}

void Group::abandon(size_t master) {
  if (std::exchange(masters_[master].attempt, Attempt::kNone) != Attempt::kNone) {
    actions_.push_back({Action::Kind::kAbandon, master});
  }
}

Duration Group::hold_off(const Master& master) const {
  Duration wait = options_.failback_interval;
  for (int i = 0; i < master.failed_failbacks && wait < kLongestHoldOff; ++i) {
    wait = std::min(2 * wait, kLongestHoldOff);
  }
  return wait;
}

}  // namespace holdfast::failover
