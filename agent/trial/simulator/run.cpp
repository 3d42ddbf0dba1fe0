// A machine with one file, which every change overwrites, and one firewall rule for each change,
// which only that change's undo removes. The real Trials watch it. A change that is alone may be an
// upgrade, whose watcher can tell a master that is away from a fault of the change.
#include "agent/trial/simulator/run.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "agent/trial/trials.h"
#include "base/backoff.h"

namespace holdfast::trial::simulator {
namespace {

constexpr int kMostSteps = 20'000;
constexpr Duration kLongestUndo = 400ms;
constexpr Duration kLongestStore = 20ms;

enum class Fault { kNone, kCrash, kPowerCut };

struct Change {
  std::string id;
  Duration begins{}, timeout{}, takes{};
  bool cuts_off = false, fails = false, hangs = false;

  bool asked = false, refused = false, alive = true, started = false, ended = false;
  bool written = false, rule = false, undone = false, reported = false;
  bool could_be_reached = false;  // Before it, but for the rules of changes that were on trial.
  int saved = 0;                  // What the file held before.
  int undos = 0;
  MonoTime cut_at;
  std::optional<State> told;
};

struct Span {
  MonoTime from = kNever, until = kNever;
  [[nodiscard]] bool has(MonoTime time) const { return time >= from && time < until; }
};

class Machine {
 public:
  Machine(uint64_t seed, Fault fault, int at_step, bool tracing)
      : random_(seed),
        faults_(seed + at_step),
        fault_(fault),
        fault_at_(at_step),
        tracing_(tracing) {
    changes_.resize(1 + random_.below(3));
    for (size_t n = 0; n < changes_.size(); ++n) {
      changes_[n] = {.id = cat(n + 1),
                     .begins = random_.between(0s, random_.chance(0.5) ? 1s : 12s),
                     .timeout = random_.between(4s, 16s),
                     .takes = random_.between(0s, random_.chance(0.7) ? 1s : 25s),
                     .cuts_off = random_.chance(0.5),
                     .fails = random_.chance(0.1),
                     .hangs = random_.chance(0.15)};
      at(changes_[n].begins, false, [this, n] { ask(changes_[n]); });
    }
    for (Span* span : {&master_away_, &disk_full_}) {
      if (!random_.chance(0.2)) continue;
      span->from = now_ + random_.between(0s, 10s) - 3s;
      span->until = span->from + random_.between(1s, 50s);
    }
    upgrade_ = changes_.size() == 1 && random_.chance(0.5);
    crashes_ = upgrade_ && random_.chance(0.5);
    start_watcher();
  }

  Outcome play() {
    while (outcome_.broken_promise.empty()) {
      const MonoTime timer = trials_ ? trials_->next_deadline() : kNever;
      if (events_.empty() && timer == kNever) break;
      if (events_.empty() || timer < events_.begin()->first) {
        now_ = std::max(now_, timer);
      } else {
        auto event = events_.extract(events_.begin());
        now_ = event.key();
        event.mapped().happen();
      }
      step();
      while (const auto action = trials_ ? trials_->poll(now_) : std::nullopt) {
        carry_out(*action);
        step();
      }
    }
    check_the_end();
    return std::move(outcome_);
  }

  [[nodiscard]] int steps() const { return steps_; }

 private:
  struct Event {
    bool of_watcher;  // It dies with the watcher.
    std::function<void()> happen;
  };

  void at(Duration delay, bool of_watcher, std::function<void()> happen) {
    events_.emplace(now_ + delay, Event{of_watcher, std::move(happen)});
  }
  template <typename... Parts>
  void note(const Parts&... parts) {
    if (tracing_) outcome_.trace += cat(to_seconds(now_ - began_), ' ', parts..., '\n');
  }
  void promise(bool kept, std::string_view what) {
    if (!kept && outcome_.broken_promise.empty()) outcome_.broken_promise = what;
  }
  Change& change(const std::string& id) { return *std::ranges::find(changes_, id, &Change::id); }
  [[nodiscard]] bool walled() const { return std::ranges::any_of(changes_, &Change::rule); }
  [[nodiscard]] bool reachable() const { return !walled() && !master_away_.has(now_); }
  [[nodiscard]] bool calm() const { return restarts_ == 0 && disk_full_.from == kNever; }

  void step() {
    promise(++steps_ < kMostSteps, "it comes to rest");
    if (steps_ != fault_at_ || !trials_) return;
    note(fault_ == Fault::kCrash ? "CRASH" : "POWER CUT");
    lost_records_ = lost_records_ || !trials_->durable();
    trials_.reset();
    ++restarts_;
    std::erase_if(events_, [](const auto& entry) { return entry.second.of_watcher; });
    if (fault_ == Fault::kPowerCut) {
      ++boot_;
      for (Change& one : changes_) one.alive = one.alive && !one.asked;
    }
    at(faults_.between(0s, faults_.chance(0.8) ? 2s : 40s), false, [this] { start_watcher(); });
  }

  void start_watcher() {
    // A new boot's clock has nothing to do with the last one's.
    for (Trial& record : disk_) {
      if (record.boot != cat(boot_)) record.deadline = now_ + faults_.between(0s, 2000h) - 1000h;
    }
    trials_.emplace(disk_, cat(boot_), now_);
    if (restarts_ > 0 && restarts_ < 6 && faults_.chance(0.4)) {
      fault_at_ = steps_ + 1 + static_cast<int>(faults_.below(12));
      fault_ = faults_.chance(0.5) ? Fault::kCrash : Fault::kPowerCut;
    }
    for (Change& one : changes_) {
      if (one.asked && one.alive && !one.started && !one.refused && !one.told) ask(one);
      if (one.asked && (one.ended || !one.alive)) tell_of_end(one);
    }
    read_published();
  }

  void ask(Change& one) {
    one.asked = true;
    if (!trials_) return;
    note("begin ", one.id);
    one.refused = !trials_->begin({.id = one.id, .name = one.id, .timeout = one.timeout});
  }

  void tell_of_end(const Change& one) {
    if (trials_) trials_->handle_changed(one.id, one.fails && one.ended ? "failed" : "", now_);
  }

  void make(Change& one) {
    one.started = true;
    order_.push_back(&one);
    promise(std::ranges::count(disk_, one.id, &Trial::id) == 1, "a trial is synced first");
    at(random_.between(0s, one.takes), false, [this, &one] {
      if (!one.alive) return;
      note("change ", one.id, one.cuts_off ? " cuts off" : " is harmless");
      promise(one.undos == 0, "a change is stopped before its undo");
      file_ = static_cast<int>(*parse_integer(one.id));
      one.written = true;
      one.rule = one.cuts_off;
      one.cut_at = now_;
    });
    at(one.takes + (one.hangs ? 60s : 1ms), false, [this, &one] {
      if (!one.alive) return;
      note("change ", one.id, " ends");
      one.ended = true;
      tell_of_end(one);
    });
  }

  void read_published() {
    for (const Trial& trial : std::vector(trials_->published())) {
      Change& one = change(trial.id);
      if (trial.state == State::kChanging && !one.started && one.alive && !one.told) make(one);
      if (!trial.over()) continue;
      promise(!one.told || one.told == trial.state || lost_records_, "a verdict stands");
      if (std::exchange(one.told, trial.state) != trial.state) judge(one, trial);
    }
  }

  void judge(const Change& one, const Trial& trial) {
    note("VERDICT ", one.id, ": ", describe(trial));
    if (lost_records_) return;
    const bool kept = trial.state == State::kKept || trial.state == State::kUnproven;
    promise(!kept || one.undos == 0, "what is called kept was not undone");
    promise(trial.state != State::kKept || !one.rule, "a change that cuts off is not kept");
    promise(!kept || !one.started || one.ended || !one.alive, "a change is judged once it is made");
    promise(!kept || !(one.fails && one.ended) || restarts_ > 0, "a change that failed is undone");
    promise(trial.state != State::kUnproven || !one.could_be_reached,
            "a trial proves nothing only if no master answered before it");
    promise(trial.state != State::kWithdrawn || !one.started, "what is withdrawn was not begun");
    const bool undone = trial.state == State::kUndone || trial.state == State::kCutOff;
    promise(!undone || one.undone || restarts_ >= kMostUndoTries, "what is called undone is");
    const bool blameless =
        std::ranges::none_of(changes_, [](const Change& any) { return any.cuts_off || any.fails; });
    promise(!undone || !blameless || master_away_.from != kNever || restarts_ > kMostRestarts,
            "a harmless change is kept, however long it takes");
    promise(!undone || !blameless || !upgrade_ || restarts_ > kMostRestarts,
            "a master that is merely down undoes no upgrade");
    const bool alone = changes_.size() == 1 && master_away_.from == kNever && calm();
    promise(!undone || !alone || one.fails || (crashes_ ? trial.cause : trial.finding) == "walled",
            "the finding is from before the undo");
    promise(trial.state != State::kCutOff || !alone, "an undo that helps is known to");
  }

  void carry_out(const Action& action) {
    switch (action.kind) {
      case Action::Kind::kStore:
        return store(action.records);
      case Action::Kind::kPrepare:
        return prepare(change(action.trial.id));
      case Action::Kind::kProve:
        return prove(action.number, action.limit);
      case Action::Kind::kStop:
        note("stop ", action.trial.id);
        change(action.trial.id).alive = false;
        return;
      case Action::Kind::kUndo:
        return undo(change(action.trial.id));
      case Action::Kind::kReport:
        change(action.trial.id).reported = true;
        return at(1ms, true, [this, id = action.trial.id] { trials_->handle_reported(id); });
    }
  }

  // In two steps, so that a fault can come between the write and the word of it.
  void store(const std::vector<Trial>& records) {
    at(random_.between(0s, kLongestStore), true, [this, records] {
      const bool full = disk_full_.has(now_);
      if (!full) disk_ = records;
      at(0s, true, [this, full] {
        trials_->handle_stored(full ? Result<>(fail("disk full")) : Result<>(), now_);
        read_published();
      });
    });
  }

  void prepare(Change& one) {
    one.saved = file_;
    const bool answered = reachable() || upgrade_;
    const auto is_to_be_undone = [](const Change& other) {
      return !other.rule || (other.could_be_reached && !other.told);
    };
    one.could_be_reached =
        upgrade_ || (!master_away_.has(now_) && std::ranges::all_of(changes_, is_to_be_undone));
    at(random_.between(0s, answered ? 100ms : 4s), true,
       [this, &one, answered] { trials_->handle_prepared(one.id, answered, now_); });
  }

  // Its connections are made at its start, and pass any rule that comes later.
  void prove(uint64_t number, Duration limit) {
    Proof proof{reachable(), walled() ? "walled" : "away"};
    proof.condemned = crashes_ && walled();
    proof.excused = upgrade_ && master_away_.has(now_) && !proof.condemned;
    note("proof ", number, proof.answered ? " will be answered" : " will fail");
    at(proof.answered || upgrade_ ? random_.between(0s, 900ms)
                                  : std::min(limit, random_.between(0s, 7s)),
       true, [this, number, proof] { trials_->handle_proof(number, proof, now_); });
  }

  void undo(Change& one) {
    note("undo ", one.id);
    promise(++one.undos <= kMostUndoTries || lost_records_, "an undo is not run for ever");
    for (auto later = std::ranges::find(order_, &one); later != order_.end(); ++later) {
      const Change& other = **later;
      promise(&other == &one || other.undone || other.told || restarts_ >= kMostUndoTries ||
                  lost_records_,
              "changes are undone in reverse order");
    }
    at(random_.between(0s, kLongestUndo), true, [this, &one] {
      promise(!one.rule || !calm() || now_ <= one.cut_at + one.timeout + 5s + others_time() ||
                  !one.could_be_reached || (upgrade_ && master_away_.from != kNever),
              "a machine is back within its timeout and 5 s");
      file_ = one.saved;
      one.rule = false;
      one.undone = true;
      at(0s, true, [this, &one] { trials_->handle_undone(one.id, "", now_); });
    });
  }

  [[nodiscard]] Duration others_time() const {
    return static_cast<int>(changes_.size() - 1) * (kLongestUndo + 2 * kLongestStore);
  }

  void check_the_end() {
    promise(trials_ && trials_->idle(), "every trial ends");
    promise(std::ranges::all_of(disk_, &Trial::settled), "every end is stored");
    for (const Change& one : changes_) {
      promise(!one.started || one.told, "every change gets a verdict");
      promise(!one.started || one.reported || lost_records_, "every end is reported");
      promise(!one.rule || !one.could_be_reached || one.undos >= kMostUndoTries ||
                  restarts_ >= kMostUndoTries || lost_records_,
              "no change strands the machine");
      promise(changes_.size() > 1 || !one.undone || file_ == 0, "the file is put back");
      if (one.told) ++outcome_.ends[std::string(words_of(*one.told).at(size_t(*one.told)))];
    }
  }

  Random random_;
  Random faults_;
  Fault fault_;
  int fault_at_;
  bool tracing_;
  Outcome outcome_;

  const MonoTime began_ = MonoTime(2000h);
  MonoTime now_ = began_;
  std::multimap<MonoTime, Event> events_;
  int steps_ = 0;
  int restarts_ = 0;
  int boot_ = 0;

  std::vector<Change> changes_;
  std::vector<Change*> order_;  // As they were begun.
  bool upgrade_ = false;
  bool crashes_ = false;  // If the upgrade cuts off, that is how.
  Span master_away_;
  Span disk_full_;
  int file_ = 0;
  std::vector<Trial> disk_;
  bool lost_records_ = false;  // The watcher died while the disk took nothing.
  std::optional<Trials> trials_;
};

}  // namespace

Outcome run(uint64_t seed, bool tracing) {
  Machine undisturbed(seed, Fault::kNone, 0, tracing);
  Outcome whole = undisturbed.play();
  for (int step = 1; step <= undisturbed.steps() && whole.broken_promise.empty(); ++step) {
    for (const Fault fault : {Fault::kCrash, Fault::kPowerCut}) {
      Outcome outcome = Machine(seed, fault, step, tracing).play();
      if (!outcome.broken_promise.empty()) return outcome;
      for (const auto& [state, count] : outcome.ends) whole.ends[state] += count;
    }
  }
  return whole;
}

}  // namespace holdfast::trial::simulator
