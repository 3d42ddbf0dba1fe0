#include "agent/trial/trials.h"

#include <algorithm>
#include <utility>

namespace holdfast::trial {
namespace {

constexpr Duration kFirstPause = 250ms;
constexpr Duration kLongestPause = 5s;
constexpr Duration kShortestProof = 2s;
constexpr Duration kLongestProof = 60s;
constexpr Duration kStoreRetry = 5s;
constexpr int kProofsInATimeout = 4;
constexpr std::string_view kEarlierUndo = "an earlier change is being undone";

static_assert(kShortestProof < kOvertime);

bool has_deadline(const Trial& trial) {
  return trial.state == State::kChecking || (trial.on_trial() && trial.answered_before);
}

void add_trouble(Trial& trial, std::string_view more) {
  trial.trouble += cat(trial.trouble.empty() || more.empty() ? "" : "; ", more);
}

// In steps, since each new deadline is a write to the disk.
void excuse(Trial& trial, MonoTime now) {
  trial.restarts = 0;
  const MonoTime latest = now + trial.timeout;
  if (latest - trial.deadline >= trial.timeout / kProofsInATimeout) trial.deadline = latest;
}

}  // namespace

Trials::Trials(std::vector<Trial> stored, std::string boot, MonoTime now)
    : boot_(std::move(boot)), trials_(std::move(stored)), published_(trials_) {
  for (Trial& trial : trials_) {
    if (!trial.over()) resume(trial, now);
    if (trial.over() && !trial.reported) actions_.push_back({Action::Kind::kReport, trial});
  }
  prove_afresh(now);
}

void Trials::resume(Trial& trial, MonoTime now) {
  dirty_ = true;
  const bool patient = ++trial.restarts <= kMostRestarts;
  if (std::exchange(trial.boot, boot_) != boot_) {
    if (trial.state == State::kChanging) trial.state = State::kProving;
    trial.running = false;
    trial.awaits_boot = false;
    // The network may be slow to come up.
    trial.deadline = now + (patient ? trial.timeout : 0s);
  } else if (patient) {
    trial.deadline = std::max(trial.deadline, now + std::min(trial.timeout, kLastChance));
  }
  if (trial.state == State::kUndoing && trial.running) {
    actions_.push_back({Action::Kind::kStop, trial});
  }
}

Trial* Trials::find(const std::string& id) {
  const auto found = std::ranges::find(trials_, id, &Trial::id);
  return found != trials_.end() ? &*found : nullptr;
}

bool Trials::any_is(State state) const {
  return std::ranges::find(trials_, state, &Trial::state) != trials_.end();
}

// If no master answers a new trial at its start, that may be the doing of an open one.
bool Trials::an_open_one_had_an_answer() const {
  return std::ranges::any_of(trials_,
                             [](const Trial& one) { return !one.over() && one.answered_before; });
}

Result<> Trials::begin(Trial trial) {
  if (find(trial.id) != nullptr) return {};
  if (trial.timeout < kShortestTimeout || trial.timeout > kLongestTimeout) {
    return fail("the timeout must be ", kShortestTimeout / 1s, " to ", kLongestTimeout / 1s, " s");
  }
  // What it would save is about to be replaced.
  if (any_is(State::kUndoing)) return fail(kEarlierUndo);
  const auto ended = static_cast<size_t>(std::ranges::count_if(trials_, &Trial::over));
  if (trials_.size() - ended >= kMostOpenTrials) {
    return fail(kMostOpenTrials, " changes are on trial already");
  }
  if (ended >= kRememberedTrials) trials_.erase(std::ranges::find_if(trials_, &Trial::over));
  trials_.push_back({.id = std::move(trial.id),
                     .name = std::move(trial.name),
                     .timeout = trial.timeout,
                     .plan = std::move(trial.plan),
                     .boot = boot_});
  return {};
}

void Trials::handle_prepared(const std::string& id, const Result<bool>& answered, MonoTime now) {
  preparing_ = false;
  Trial* trial = find(id);
  if (trial == nullptr || trial->state != State::kPreparing) return;
  if (!answered) return withdraw(id, answered.error().message);
  if (!wants_proofs()) {
    prove_at_ = kNever;
    last_finding_.clear();
  }
  prove_at_ = std::min(prove_at_, now + trial->timeout / kProofsInATimeout);
  trial->answered_before = *answered || an_open_one_had_an_answer();
  trial->state = State::kChanging;
  trial->running = true;
  trial->deadline = now + trial->timeout;
  dirty_ = true;
}

void Trials::handle_changed(const std::string& id, const std::string& failure, MonoTime now) {
  Trial* trial = find(id);
  if (trial == nullptr || trial->state != State::kChanging) return;
  trial->running = false;
  trial->state = State::kProving;
  dirty_ = true;
  if (!failure.empty()) undo_from(*trial, failure);
  prove_afresh(now);
}

void Trials::withdraw(const std::string& id, std::string why) {
  Trial* trial = find(id);
  if (trial == nullptr || trial->state > State::kProving) return;
  trial->cause = std::move(why);
  trial->finding.clear();
  end(*trial, State::kWithdrawn);
}

void Trials::end(Trial& trial, State state) {
  trial.state = state;
  trial.awaits_boot = false;
  trial.plan = {};
  trial.reported = state == State::kWithdrawn;
  dirty_ = true;
  if (!trial.reported) actions_.push_back({Action::Kind::kReport, trial});
}

void Trials::handle_reported(const std::string& id) {
  if (Trial* trial = find(id)) trial->reported = dirty_ = true;
}

void Trials::handle_stored(const Result<>& stored, MonoTime now) {
  HOLDFAST_CHECK(storing_.has_value());
  std::vector<Trial> records = std::move(*storing_);
  storing_.reset();
  store_again_at_ = stored ? kNever : now + kStoreRetry;
  if (!stored) {
    std::erase_if(records, [&](const Trial& record) {
      const bool is_new = std::ranges::find(published_, record.id, &Trial::id) == published_.end();
      if (!is_new || !record.on_trial()) return false;
      withdraw(record.id, stored.error().message);
      return true;
    });
  }
  published_ = std::move(records);
}

// A proof that is under way may have made its connections before now.
void Trials::prove_afresh(MonoTime now) {
  proving_ = false;
  prove_at_ = now;
  pause_ = kFirstPause;
}

bool Trials::wants_proofs() const {
  return !any_is(State::kUndoing) && std::ranges::any_of(trials_, [](const Trial& trial) {
    return has_deadline(trial) || trial.state == State::kProving;
  });
}

Action Trials::start_proof(MonoTime now) {
  Duration limit = kLongestProof;
  for (const Trial& trial : trials_) {
    if (has_deadline(trial)) limit = std::min(limit, trial.deadline - now);
    if (trial.on_trial()) limit = std::min(limit, trial.timeout);
  }
  proving_ = true;
  return {
      .kind = Action::Kind::kProve, .number = ++proofs_, .limit = std::max(limit, kShortestProof)};
}

void Trials::handle_proof(uint64_t number, const Proof& proof, MonoTime now) {
  if (!proving_ || number != proofs_) return;
  proving_ = false;
  last_finding_ = proof.answered ? "" : proof.finding;
  prove_at_ = proof.answered ? kNever : now + pause_;
  pause_ = proof.answered ? kFirstPause : std::min(2 * pause_, kLongestPause);

  bool later_on_trial = false;
  for (auto trial = trials_.rbegin(); trial != trials_.rend(); ++trial) {
    if (trial->state == State::kChecking && proof.answered) end(*trial, State::kUndone);
    if (!trial->on_trial()) continue;
    const Trial before = *trial;
    trial->finding = last_finding_;
    if (proof.answered) {
      trial->deadline = now + trial->timeout;
      trial->restarts = 0;
    } else if (proof.excused) {
      excuse(*trial, now);
    } else if (proof.condemned) {
      trial->finding.clear();
      return undo_from(*trial, proof.finding);
    }
    const bool made = trial->state == State::kProving;
    trial->awaits_boot = made && proof.going_down && trial->answered_before;
    const bool decided = made && !later_on_trial && !trial->awaits_boot;
    if (decided && proof.answered) end(*trial, State::kKept);
    if (decided && !proof.answered && !trial->answered_before) end(*trial, State::kUnproven);
    dirty_ = dirty_ || *trial != before;
    if (trial->over()) continue;
    later_on_trial = true;
    prove_at_ = std::min(prove_at_, now + trial->timeout / kProofsInATimeout);
  }
}

MonoTime Trials::expiry_of(const Trial& trial) const {
  // The undo that is under way may be the one that helps.
  if (!has_deadline(trial) || (trial.state == State::kChecking && any_is(State::kUndoing))) {
    return kNever;
  }
  return trial.deadline + (proving_ || last_finding_.empty() ? kOvertime : 0s);
}

void Trials::expire(MonoTime now) {
  for (Trial& trial : trials_) {
    if (now < expiry_of(trial)) continue;
    if (trial.on_trial()) {
      undo_from(trial,
                cat("no master answered a new connection for ", seconds_text(trial.timeout)));
      continue;
    }
    if (!last_finding_.empty()) add_trouble(trial, cat("after the undo, ", last_finding_));
    end(trial, State::kCutOff);
  }
}

void Trials::undo_from(Trial& first, std::string cause) {
  first.cause = std::move(cause);
  bool reached = false;
  for (Trial& trial : trials_) {
    reached = reached || &trial == &first;
    if (trial.state == State::kPreparing) withdraw(trial.id, std::string(kEarlierUndo));
    if (!reached || !trial.on_trial()) continue;
    if (&trial != &first) trial.cause = cat("it came after ", first.name, ", and ", first.cause);
    trial.state = State::kUndoing;
    trial.awaits_boot = false;
    if (trial.running) actions_.push_back({Action::Kind::kStop, trial});
  }
  proving_ = false;
  dirty_ = true;
}

void Trials::handle_undone(const std::string& id, std::string_view trouble, MonoTime now) {
  undoing_ = false;
  Trial* undone = find(id);
  HOLDFAST_CHECK(undone != nullptr && undone->state == State::kUndoing);
  add_trouble(*undone, trouble);
  undone->state = State::kChecking;
  undone->running = false;
  undone->restarts = 0;
  for (Trial& trial : trials_) {
    if (trial.state == State::kChecking) trial.deadline = now + trial.timeout;
  }
  dirty_ = true;
  last_finding_.clear();
  prove_afresh(now);
}

void Trials::plan_next_step(MonoTime now) {
  while (!undoing_ && any_is(State::kUndoing)) {
    Trial& last =
        *std::ranges::find(trials_.rbegin(), trials_.rend(), State::kUndoing, &Trial::state);
    if (last.undo_tries >= kMostUndoTries) {
      handle_undone(last.id, cat("the undo was cut short ", kMostUndoTries, " times"), now);
      continue;
    }
    ++last.undo_tries;
    undoing_ = dirty_ = true;
    actions_.push_back({Action::Kind::kUndo, last});
  }
  // One at a time, so that the order of the stack is the order in which the files were saved.
  if (!preparing_ && any_is(State::kPreparing)) {
    preparing_ = true;
    Trial next = *std::ranges::find(trials_, State::kPreparing, &Trial::state);
    next.answered_before = an_open_one_had_an_answer();
    actions_.push_back({Action::Kind::kPrepare, std::move(next)});
  }
}

std::optional<Action> Trials::poll(MonoTime now) {
  if (storing_) return std::nullopt;
  expire(now);
  // Only with nothing queued, so that every change has been stopped before an undo is counted.
  if (actions_.empty()) plan_next_step(now);
  if (std::exchange(dirty_, false) || now >= store_again_at_) {
    storing_ = trials_;
    std::erase_if(*storing_, [](const Trial& trial) { return trial.state == State::kPreparing; });
    return Action{.kind = Action::Kind::kStore, .records = *storing_};
  }
  if (!actions_.empty()) {
    Action next = std::move(actions_.front());
    actions_.pop_front();
    return next;
  }
  if (!proving_ && now >= prove_at_ && wants_proofs()) return start_proof(now);
  return std::nullopt;
}

MonoTime Trials::next_deadline() const {
  if (storing_) return kNever;
  MonoTime next = std::min(store_again_at_, !proving_ && wants_proofs() ? prove_at_ : kNever);
  for (const Trial& trial : trials_) next = std::min(next, expiry_of(trial));
  return next;
}

bool Trials::idle() const {
  return !dirty_ && !storing_ && durable() && std::ranges::all_of(trials_, &Trial::over);
}

}  // namespace holdfast::trial
