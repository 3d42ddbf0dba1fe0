#include "agent/minion/state.h"

#include <algorithm>
#include <utility>

namespace holdfast::minion {
namespace {

// Compiling pillar is the dearest thing that a fleet can ask of its master.
constexpr BackoffOptions kRefreshRetries{.first = 5s, .cap = 10min, .jitter = 0.5};
constexpr BackoffOptions kFetchRetries{.first = 2s, .cap = 5min, .jitter = 0.5};

}  // namespace

State::State(std::optional<Profile> remembered, Duration patience, uint64_t seed)
    : patience_(patience),
      random_(seed),
      known_(remembered.has_value()),
      refresh_backoff_(kRefreshRetries),
      fetch_backoff_(kFetchRetries) {
  if (remembered) profile_ = std::move(*remembered);
}

void State::set_own_grains(const Value& basic, const Value& overrides) {
  if (!profile_.collected_grains) profile_.grains = basic;
  for (const auto& [name, value] : overrides.entries()) {
    if (name.is_string()) profile_.grains.set(name.text(), value);
  }
}

bool State::is_fresh() const {
  return has_pillar() && !switched_ && !awaits_pillar_ &&
         (refreshes_ == 0 || profile_.without_python);
}

void State::handle_connected(const std::string& master, MonoTime now, bool crowded) {
  master_ = master;
  crowded_ = crowded;
  if (master != std::exchange(last_master_, master)) switched_ = true;
  if (!crowded) ask_master(now);
  // Whoever has been without this minion is not kept waiting for its ping.
  probes_wait_until_ = kNever;
  settle(now);
}

void State::handle_room(MonoTime now) {
  if (std::exchange(crowded_, false) && !master_.empty()) ask_master(now);
  settle(now);
}

void State::ask_master(MonoTime now) {
  const bool switched = std::exchange(switched_, false);
  if (switched) {
    awaits_pillar_ = python_owes_ = true;
    we_owe_ = profile_.without_python;
    offer_ = Offer::kNone;
    fetch_backoff_.reset();
  }
  if (we_owe_ && (switched || !fetching_)) fetch();
  if (switched || (python_owes_ && refreshes_ == 0)) refresh(now);
}

void State::handle_disconnected(const std::string& master, MonoTime now) {
  if (master == master_) master_.clear();
  settle(now);
}

void State::handle_fetch_wanted(MonoTime now) {
  if (profile_.without_python) owe_pillar();
  settle(now);
}

void State::handle_refresh_wanted(MonoTime now) { refresh(now); }

void State::handle_python_needed(MonoTime now) {
  if (!python_has_one_ && refreshes_ == 0 && !master_.empty()) refresh(now);
  settle(now);
}

void State::refresh(MonoTime now) {
  python_owes_ = true;
  actions_.push_back(Action::kRefresh);
  handle_refresh_begun(now);
}

void State::handle_refresh_begun(MonoTime now) {
  if (is_fresh() && !profile_.without_python) probes_wait_until_ = now + kProbePatience;
  ++refreshes_;
  settle(now);
}

void State::handle_refresh_ended(const Refresh& refresh, MonoTime now) {
  using Outcome = Refresh::Outcome;
  HOLDFAST_CHECK(refreshes_-- > 0);
  python_missing_ = refresh.outcome == Outcome::kMissing;
  if (refresh.outcome != Outcome::kDone) {
    python_owes_ = true;
    if (offer_ == Offer::kWhole) offer_ = Offer::kBroken;
  }
  if (refresh.outcome == Outcome::kFailed || python_missing_) {
    offer_ = Offer::kNone;
    python_failed(refresh.problem);
  } else if (refresh.outcome == Outcome::kNoPillar) {
    pillar_problem_ = cat("cannot fetch pillar: ", refresh.problem);
    // As in Salt, a refresh that fails leaves the pillar before it in force. With none, jobs go on
    // waiting: it may be the pillar that forbids them.
    if (!has_pillar()) python_failed(pillar_problem_);
    if (!profile_.without_python) awaits_pillar_ = false;
  }
  conclude(now);
}

void State::handle_report(Report report, MonoTime now) {
  static_cast<Report&>(profile_) = std::move(report);
  profile_.collected_grains = true;
  python_missing_ = false;
  if (has_pillar()) actions_.push_back(Action::kStore);
  // Python compiles a local pillar, and fetches one after an upgrade, without being asked.
  conclude(now);
}

Verdict State::handle_python_pillar(Value pillar, MonoTime now) {
  if (std::exchange(overtaken_, false) || fetching_) {
    if (std::exchange(fetching_, false)) actions_.push_back(Action::kCancelFetch);
    take_guards(pillar);
    settle(now);
    return Verdict::kFetchAgain;
  }
  python_has_one_ = true;
  offer_ = take(std::move(pillar)) ? Offer::kWhole : Offer::kBroken;
  return offer_ == Offer::kWhole ? Verdict::kUseIt : Verdict::kUseOther;
}

// Jobs go on only now, when Python has also said what it has made of its pillar.
void State::conclude(MonoTime now) {
  if (refreshes_ == 0) {
    overtaken_ = false;
    const Offer offer = std::exchange(offer_, Offer::kNone);
    if (offer != Offer::kNone) {
      awaits_pillar_ = we_owe_ = profile_.without_python = false;
      python_owes_ = offer != Offer::kWhole;
      python_problem_.clear();
      if (!python_owes_) refresh_backoff_.reset();
    }
  }
  settle(now);
}

void State::python_failed(const std::string& problem) {
  python_problem_ = problem;
  // A Python that has failed is tried again and again. That must not hold jobs up each time.
  if (!std::exchange(profile_.without_python, true)) owe_pillar();
}

void State::owe_pillar() {
  awaits_pillar_ = we_owe_ = true;
  fetch_backoff_.reset();
  fetch();
}

void State::fetch() {
  offer_ = Offer::kNone;
  if (!master_.empty() || fetching_) {
    actions_.push_back(master_.empty() ? Action::kCancelFetch : Action::kFetchPillar);
  }
  fetching_ = !master_.empty();
}

void State::handle_own_pillar(Result<Value> pillar, MonoTime now) {
  fetching_ = false;
  if (pillar) {
    overtaken_ = refreshes_ > 0;
    we_owe_ = !take(std::move(*pillar));
    actions_.push_back(Action::kTellPython);
  } else {
    pillar_problem_ = cat("cannot fetch pillar: ", pillar.error().message);
  }
  if (has_pillar()) awaits_pillar_ = false;
  settle(now);
}

bool State::take(Value pillar) {
  actions_.push_back(Action::kStore);
  known_ = true;
  const Value& errors = pillar["_errors"];
  if (!errors.truthy()) {
    profile_.pillar = std::move(pillar);
    profile_.pillar_state = PillarState::kWhole;
    pillar_problem_.clear();
    return true;
  }
  const bool keeps_whole = profile_.pillar_state == PillarState::kWhole;
  pillar_problem_ = cat("pillar failed to render, so ",
                        keeps_whole ? "the one before it stays" : "the last known guards stay",
                        ": ", errors.describe());
  if (keeps_whole) {
    take_guards(pillar);
  } else {
    impose(pillar, guards_of(profile_.pillar));
    profile_.pillar = std::move(pillar);
    profile_.pillar_state = PillarState::kPartial;
  }
  return false;
}

void State::take_guards(const Value& pillar) {
  Value guards = guards_of(pillar);
  impose(guards, guards_of(profile_.pillar));
  impose(profile_.pillar, guards);
  if (known_) actions_.push_back(Action::kStore);
}

void State::handle_timeout(MonoTime now) {
  if (probes_wait_until_ <= now) probes_wait_until_ = kNever;
  if (python_is_late_at_ <= now) {
    python_failed(cat("no grains and pillar from Salt's Python within ", seconds_text(patience_)));
  }
  if (fetch_at_ <= now) fetch();
  if (refresh_at_ <= now) refresh(now);
  settle(now);
}

// Sets the timers that follow from the state.
void State::settle(MonoTime now) {
  const bool waits_for_python =
      !profile_.without_python &&
      (refreshes_ > 0 || (awaits_pillar_ && !master_.empty() && !crowded_));
  python_is_late_at_ = waits_for_python ? std::min(python_is_late_at_, now + patience_) : kNever;
  if (is_fresh()) probes_wait_until_ = kNever;
  const auto plan = [this, now](MonoTime& time, Backoff& backoff, bool owed) {
    if (!owed || master_.empty() || crowded_) {
      time = kNever;
    } else if (time == kNever) {
      time = now + backoff.next(random_);
    }
  };
  plan(fetch_at_, fetch_backoff_, we_owe_ && !fetching_);
  plan(refresh_at_, refresh_backoff_, python_owes_ && !python_missing_ && refreshes_ == 0);
}

std::optional<Action> State::poll_action() {
  if (actions_.empty()) return std::nullopt;
  const Action action = actions_.front();
  actions_.pop_front();
  return action;
}

MonoTime State::next_deadline() const {
  return std::min({python_is_late_at_, probes_wait_until_, refresh_at_, fetch_at_});
}

}  // namespace holdfast::minion
