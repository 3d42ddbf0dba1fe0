#include <algorithm>

#include "agent/jobs/simulator/world.h"

namespace holdfast::jobs::simulator {
namespace {

using spool::JobState;

bool has_ended(const Row& row) { return row.state > JobState::kParked; }

bool is_unrun(const Row& row) {
  return row.state == JobState::kAccepted || row.state >= JobState::kDeferred;
}

// As the master extension sends it, and the Intake reads it.
JobPtr as_it_arrives(const Machine& machine, const JobPtr& job) {
  const History& history = machine.histories.at(job->key());
  if (!history.deadline) return job;
  const Lifetime lifetime{machine.now.time_since_epoch(),
                          history.deadline->time_since_epoch(),
                          {machine.boot, machine.uptime() + (*history.deadline - machine.now)}};
  return std::make_shared<const Job>(job->key(), job->origin(), job->load(), false,
                                     Terms{history.published.time_since_epoch(), lifetime});
}

std::optional<minion::Profile> recall(const Machine& machine) {
  if (!machine.stored_profile) return std::nullopt;
  return minion::from_record(*machine.stored_profile);
}

}  // namespace

Daemon::Daemon(Machine& machine)
    : machine_(machine),
      state_(recall(machine), 5s, machine.random.next()),
      lifecycle_(
          machine.limits, [this](const Job& job) { return plan_for(job, state_, {}); },
          machine.boot, [&machine] { return machine.uptime(); }, machine.random.next()) {
  newest_whole_.second = state_.profile().pillar["minion_blackout"].truthy();
  recover();
  soon([this] { connect(machine_.random.chance(0.5) ? "a" : "b"); });
}

void Daemon::soon(Step step) {
  machine_.soon([alive = std::weak_ptr(alive_), step = std::move(step)] {
    if (!alive.expired()) step();
  });
}

void Daemon::after(Duration delay, Step step) {
  machine_.after(delay, [alive = std::weak_ptr(alive_), step = std::move(step)] {
    if (!alive.expired()) step();
  });
}

void Daemon::recover() {
  const auto jobs = std::make_shared<std::map<uint64_t, spool::UnfinishedJob>>();
  // As spool::Storage does.
  const auto read = [this, jobs, missed = machine_.missed](Ledger& ledger) {
    for (const Key& key : machine_.lists_missed ? missed : std::set<Key>()) {
      if (ledger.contains(key) && ledger.at(key).state != JobState::kDeferred) continue;
      ledger[key] = {.state = JobState::kLost, .provisional = true};
      machine_.histories.at(key).written_off = true;
    }
    for (auto& [key, row] : ledger) {
      if (has_ended(row)) continue;
      const bool doubt = machine_.lists_missed ? missed.contains(key) : !missed.empty();
      if (doubt && row.state != JobState::kStarted) row = {JobState::kStarted, {}, row.order};
      if (doubt) row.attempt.name.clear();
      const Job& job = *machine_.histories.at(key).job;
      (*jobs)[row.order] = {key,        job.origin(),           row.state,
                            job.load(), row.attempt.to_value(), row.terms};
      if (row.state == JobState::kAccepted && !row.terms.is_nil()) unbegun_.insert(key);
    }
  };
  write({true, read, [this, jobs](bool) {
           std::vector<spool::UnfinishedJob> in_order;
           for (auto& [order, job] : *jobs) in_order.push_back(std::move(job));
           lifecycle_.handle_recovered(std::move(in_order));
           recovered_ = true;
           drain();
           read_files();
         }});
}

void Daemon::publish(const JobPtr& published, bool again) {
  if (master_.empty()) return;
  const JobPtr job = as_it_arrives(machine_, published);
  machine_.note("job ", job->key().jid, " comes: ", job->function());
  if (job->is_probe()) {
    lifecycle_.handle_accepted(job);
    return drain();
  }
  const auto is_new = std::make_shared<bool>();
  const auto accept = [this, job, again, is_new](Ledger& ledger) {
    // The ledger refuses a re-delivery that it cannot vouch for.
    if (again && (memory_ || machine_.histories.at(job->key()).written_off)) return;
    const auto [row, is_unknown] = ledger.try_emplace(job->key(), Row{.order = ledger.size()});
    *is_new = is_unknown || row->second.state == JobState::kDeferred;
    if (!*is_new) return;
    row->second = {.order = row->second.order,
                   .terms = job->terms() ? job->terms()->to_value() : Value()};
  };
  write({job->may_be_deferred(), accept, [this, job, again, is_new](bool durable) {
           if (*is_new) take_new(job, again, durable);
         }});
}

void Daemon::take_new(const JobPtr& job, bool again, bool durable) {
  if (job->terms()) {
    History& history = machine_.histories.at(job->key());
    if (again) deferred_.clear();
    const bool early = std::ranges::any_of(deferred_, [this, &history](const Key& key) {
      const History& other = machine_.histories.at(key);
      return other.published < history.published && other.deadline > machine_.now;
    });
    early_.erase(job->key());
    if (early) early_.insert(job->key());
    unbegun_.insert(job->key());
    // The acknowledgement.
    if (durable) write({true, [&history](Ledger&) { history.on_master = false; }});
  }
  lifecycle_.handle_accepted(job);
  drain();
}

std::set<Key> Daemon::unsaved() const {
  std::set<Key> keys;
  if (!memory_) return keys;
  for (const auto& [key, row] : *memory_) {
    const auto saved = machine_.ledger.find(key);
    if (saved == machine_.ledger.end() || saved->second.state != row.state ||
        saved->second.attempt.name != row.attempt.name || machine_.missed.contains(key)) {
      keys.insert(key);
    }
  }
  return keys;
}

void Daemon::write(Write write) {
  writes_.push_back(std::move(write));
  if (writes_.size() == 1) soon([this] { commit(true); });
}

void Daemon::commit(bool call_back) {
  if (memory_ && !machine_.disk_full) {
    machine_.synced_ledger = machine_.ledger = *std::exchange(memory_, std::nullopt);
  } else if (!memory_ && machine_.disk_full) {
    memory_ = machine_.ledger;
  }
  Write next = std::move(writes_.front());
  writes_.pop_front();
  if (next.change) next.change(memory_ ? *memory_ : machine_.ledger);
  if (!memory_) machine_.missed.clear();
  for (const Key& key : unsaved()) {
    if (!is_unrun(memory_->at(key))) machine_.missed.insert(key);
  }
  if (next.sync && !memory_) {
    machine_.synced_ledger = machine_.ledger;
    for (const auto& [key, row] : machine_.ledger) {
      if (!row.provisional) machine_.histories.at(key).promised = true;
    }
  }
  if (!call_back) return;
  // The daemon may end between a commit and the word of it. Those words keep their order.
  writes_.emplace_front();
  soon([this, done = std::move(next.done), durable = !memory_] {
    if (done) done(durable);
    writes_.pop_front();
    if (!writes_.empty()) soon([this] { commit(true); });
  });
}

void Daemon::stop() {
  lifecycle_.handle_stop();
  drain();
  writes_.push_back({.sync = true});
  while (!writes_.empty()) commit(false);
}

void Daemon::set_row(const Key& key, JobState state, const Attempt& attempt, Step done) {
  const auto change = [key, state, attempt](Ledger& ledger) {
    const auto row = ledger.find(key);
    if (row != ledger.end() && !has_ended(row->second)) {
      row->second = {state, attempt, row->second.order, row->second.terms};
    }
  };
  write({true, change, [done = std::move(done)](bool) { done ? done() : void(); }});
}

void Daemon::drain() {
  if (std::exchange(draining_, true)) return;
  while (std::optional<Action> action = lifecycle_.poll_action()) carry_out(std::move(*action));
  draining_ = false;
  const std::optional<Duration> expiry = lifecycle_.next_expiry();
  if (!expiry || expiry == std::exchange(expiry_, expiry)) return;
  // Late, as a timer is after the machine has slept.
  after(std::max(*expiry - machine_.uptime(), Duration(0)), [this] {
    soon([this] {
      expiry_.reset();
      lifecycle_.handle_changed();
      drain();
    });
  });
}

void Daemon::carry_out(Action action) {
  using Do = Action::Kind;
  if (action.sync) write({.sync = true});
  const Key key = action.job ? action.job->key() : Key();
  const std::string attempt = action.attempt.name;
  switch (action.kind) {
    case Do::kWait:
      return machine_.note("job ", key.jid, " waits: ", name_of(action.reason));
    case Do::kLaunch:
      return launch(action);
    case Do::kWatch: {
      if (action.attempt.route == Route::kInDaemon) return;
      const pid_t pid = action.attempt.process.value_or(ProcessId()).pid;
      watched_[pid] = {key, attempt};
      if (!machine_.processes.contains(pid) || !machine_.processes.at(pid).alive) exited(pid);
      return;
    }
    case Do::kSeek:
      return seek(key);
    case Do::kRecordStart:
      return set_row(key, JobState::kStarted, action.attempt, [this, key, attempt] {
        lifecycle_.handle_start_recorded(key, attempt);
        drain();
      });
    case Do::kRecordWaiting:
      return set_row(key, JobState::kAccepted, {});
    case Do::kRecordParked:
      return set_row(key, JobState::kParked, action.attempt);
    case Do::kAskMaster:
    case Do::kAnnounce:
      return;
    case Do::kGiveLeave:
      return give_leave(action);
    case Do::kLetGo:
      sought_.erase(key);
      if (const auto gate = at_gate_.extract(key)) machine_.withhold_leave(gate.mapped());
      return;
    case Do::kEnd:
      return end(action);
    case Do::kHandBack:
      return hand_back(action);
    case Do::kDropFile:
      return write(
          {true, {}, [this, file = action.report.file](bool durable) { release(file, durable); }});
  }
}

void Daemon::launch(const Action& action) {
  const Key& key = action.job->key();
  const std::string& attempt = action.attempt.name;
  if (!action.job->is_probe()) ++machine_.histories.at(key).launches;
  if (action.attempt.route == Route::kPython)
    return ask_worker({Request::Kind::kRun, key, attempt});
  pid_t pid = 1;
  if (action.attempt.route == Route::kCommand) {
    pid = at_gate_[key] = machine_.fork({.key = key, .attempt = attempt, .asked = true});
  }
  static_cast<void>(lifecycle_.handle_asked(key, attempt, {pid, 0, machine_.boot}));
}

void Daemon::asked(pid_t pid) {
  const Process& process = machine_.processes.at(pid);
  const auto answer =
      lifecycle_.handle_asked(process.key, process.attempt, {pid, 0, machine_.boot});
  if (answer != Lifecycle::Answer::kSoon) {
    return machine_.refuse(pid, answer == Lifecycle::Answer::kNever);
  }
  at_gate_[process.key] = pid;
  sought_.erase(process.key);
  drain();
}

void Daemon::give_leave(const Action& action) {
  const Key& key = action.job->key();
  machine_.require(!knows_of_blackout(), "a job runs under a blackout", key);
  machine_.require(has_seen_pillar_, "a job runs before any pillar has come", key);
  check_turn(key);
  if (const auto gate = at_gate_.extract(key)) return machine_.give_leave(gate.mapped());
  machine_.begin(key);
  const std::string victim(action.job->arguments().front().text());
  const auto waiting = lifecycle_.entries().find({victim, ""});
  const bool waits = waiting != lifecycle_.entries().end() &&
                     stage_of(waiting->second.reason) == "queued" &&
                     waiting->second.order < lifecycle_.entries().at(key).order;
  lifecycle_.cancel(victim, key);
  soon([this, key, victim, waits] {
    take_report({.key = key});
    // Once the killer's own result is out, that is a promise.
    if (!waits) return;
    write({true, [this, victim](Ledger&) { machine_.histories.at({victim, ""}).killed = true; }});
  });
}

void Daemon::end(const Action& action) {
  const Key key = action.job ? action.job->key() : action.report.key.value_or(Key());
  sought_.erase(key);
  if (const auto gate = at_gate_.extract(key)) machine_.withhold_leave(gate.mapped());
  if (action.job && action.reason == JobReason::kFinished &&
      action.job->function().starts_with("test.")) {
    machine_.require(!knows_of_blackout(), "a job is answered under a blackout", key);
    check_turn(key);
  }
  unbegun_.erase(key);
  if (action.job && action.job->is_probe()) return;
  const auto finish = [this, key, reason = action.reason](Ledger& ledger) {
    Row& row = ledger[key];
    if (has_ended(row) && !row.provisional) return;
    row = {.state = JobState::kFinished};
    machine_.report(key, reason);
  };
  write(
      {true, finish, [this, file = action.report.file](bool durable) { release(file, durable); }});
}

void Daemon::check_turn(const Key& key) {
  const History& history = machine_.histories.at(key);
  if (!history.deadline) return;
  machine_.require(machine_.now < history.deadline, "a job runs after its lifetime", key);
  machine_.require(!early_.contains(key), "a job overtakes one that was deferred", key);
  // One that Salt has parked has had its turn.
  if (unbegun_.erase(key) == 0) return;
  for (const Key& other : unbegun_) {
    machine_.require(machine_.histories.at(other).published > history.published,
                     "a job overtakes an earlier one", key);
  }
}

void Daemon::hand_back(const Action& action) {
  const Key key = action.job->key();
  sought_.erase(key);
  unbegun_.erase(key);
  if (const auto gate = at_gate_.extract(key)) machine_.withhold_leave(gate.mapped());
  const bool deferred = action.reason == JobReason::kDeferred;
  if (deferred) deferred_.insert(key);
  write({true, [this, key, deferred, reason = action.reason](Ledger& ledger) {
           Row& row = ledger.at(key);
           if (has_ended(row)) return;
           row = {.state = deferred ? JobState::kDeferred : JobState::kExpired,
                  .order = row.order,
                  .provisional = deferred};
           machine_.take_back(key, reason);
         }});
}

void Daemon::seek(const Key& key) {
  sought_.insert(key);
  after(10s, [this, key] {
    std::optional<ProcessId> found;
    for (const auto& [pid, process] : machine_.processes) {
      if (process.key == key && process.working) found = ProcessId{pid, 0, machine_.boot};
    }
    when_read([this, key, found, queued = machine_.state_queue.contains(key)] {
      if (sought_.erase(key) != 0) lifecycle_.handle_sought(key, found, queued);
      drain();
    });
  });
}

void Daemon::exited(pid_t pid) {
  const auto watch = watched_.extract(pid);
  if (!watch) return;
  when_read([this, key = watch.mapped().first, attempt = watch.mapped().second] {
    lifecycle_.handle_exited(key, attempt, JobReason::kKilled, "");
    drain();
  });
}

void Daemon::when_read(Step then) {
  soon([this, then = std::move(then)]() mutable {
    if (machine_.files_unreadable || !recovered_) {
      return after(1s, [this, then = std::move(then)] { when_read(then); });
    }
    read_files();
    then();
  });
}

void Daemon::read_files() {
  if (machine_.files_unreadable || !recovered_) return;
  for (const auto& [name, report] : machine_.files) {
    if (taken_.insert(name).second) take_report(report);
  }
}

void Daemon::take_report(Report report) {
  lifecycle_.handle_report(std::move(report));
  drain();
}

void Daemon::release(const std::string& file, bool durable) {
  awaiting_disk_.push_back(file);
  if (!durable) return;
  for (const std::string& name : std::exchange(awaiting_disk_, {})) {
    // A removal is not synced, so a file may come back.
    if (machine_.random.chance(0.8)) soon([this, name] { machine_.files.erase(name); });
  }
}

void Daemon::check_what_is_kept() const {
  if (!writes_.empty() || memory_) return;
  for (const auto& [key, entry] : lifecycle_.entries()) {
    machine_.require(entry.job->is_probe() || machine_.synced_ledger.contains(key),
                     "a job that waits would not outlast the power", key);
  }
}

bool Daemon::is_at_rest() const {
  return writes_.empty() && requests_.empty() && lifecycle_.entries().empty() && state_.is_fresh();
}

}  // namespace holdfast::jobs::simulator
