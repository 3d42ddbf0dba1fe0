#include "agent/jobs/lifecycle.h"

#include <algorithm>
#include <utility>

#include "agent/jobs/timeout.h"
#include "base/result.h"

namespace holdfast::jobs {
namespace {

using Do = Action::Kind;
using Why = JobReason;

constexpr std::string_view kTimeUnknown =
    "the machine has restarted, and only the master knows whether its lifetime is over";

bool is_queued(Why reason) {
  return reason == Why::kAwaitsPillar || reason == Why::kAwaitsMaster ||
         reason == Why::kEarlierJob || reason == Why::kProcessLimit || reason == Why::kMemoryLimit;
}

bool has_no_leave_yet(Why reason) { return reason == Why::kLaunching || reason == Why::kRecording; }

bool has_process(Why reason) {
  return has_no_leave_yet(reason) || reason == Why::kRunning || reason == Why::kSought;
}

bool takes_slot(const Job& job, Route route) {
  return !job.is_probe() && !job.controls_jobs() && route != Route::kInDaemon;
}

}  // namespace

pid_t Lifecycle::Entry::pid() const {
  const bool runs = reason == Why::kRunning && attempt.route != Route::kInDaemon;
  return runs && attempt.process ? attempt.process->pid : 0;
}

// A job that the first release has parked may have run since without asking.
bool Lifecycle::Entry::is_yet_to_begin() const {
  return is_queued(reason) || has_no_leave_yet(reason) || reason == Why::kStateRun ||
         (reason == Why::kStateQueue && !attempt.name.empty());
}

Lifecycle::Lifecycle(Limits limits, Planner planner, std::string boot, Uptime uptime, uint64_t seed)
    : limits_(limits),
      planner_(std::move(planner)),
      boot_(std::move(boot)),
      uptime_(std::move(uptime)),
      random_(seed) {}

void Lifecycle::handle_recovered(std::vector<spool::UnfinishedJob> jobs) {
  recovered_ = true;
  for (spool::UnfinishedJob& job : jobs) recover(std::move(job));
  // Only now: those that run still hold their slots.
  handle_changed();
}

void Lifecycle::recover(spool::UnfinishedJob job) {
  if (entries_.contains(job.key)) return;
  const bool readable = job.load.as_map() != nullptr;
  if (!readable) job.load = Value::map({{"jid", job.key.jid}, {"fun", ""}, {"arg", Value::list()}});
  const bool waits = job.state == spool::JobState::kAccepted;
  Entry& entry = entries_[job.key];
  entry = {.job = std::make_shared<const Job>(job.key, std::move(job.origin), std::move(job.load),
                                              false, Terms::from_value(job.terms)),
           .attempt = waits ? Attempt() : Attempt::from_value(job.process),
           .order = ++last_order_,
           .announced = !waits,
           .synced = true};
  count(entry, true);
  if (job.state == spool::JobState::kParked) {
    enter(entry, Why::kStateQueue);
    act(Do::kSeek, entry);
  } else if (!waits) {
    enter(entry, entry.attempt.process ? Why::kRunning : Why::kSought);
    act(entry.attempt.process ? Do::kWatch : Do::kSeek, entry);
  }
  if (entry.is_yet_to_begin() && is_of_another_boot(*entry.job)) {
    hand_back(entry, Why::kDeferred, kTimeUnknown);
  } else if (waits && !readable) {
    end_unrun(entry, Why::kUnreadable);
  } else if (has_connected_) {
    doubt(entry);
  }
}

void Lifecycle::handle_accepted(JobPtr job) {
  const auto [place, is_new] = entries_.try_emplace(job->key());
  if (!is_new) return;
  Entry& entry = place->second;
  entry = {.job = std::move(job), .order = ++last_order_};
  count(entry, true);
  if (!line_.overtakes_deferred(*entry.job)) return schedule(entry, true);
  hand_back(entry, Why::kDeferred, "an earlier job has been deferred");
}

void Lifecycle::handle_changed() {
  for (auto next = line_.next_end(); next && next->first <= uptime_(); next = line_.next_end()) {
    hand_back(entries_.at(next->second), Why::kExpired);
  }
  advance();
  std::map held(queues_[Why::kAwaitsPillar]);
  held.merge(std::map(queues_[Why::kAwaitsMaster]));
  for (const auto& [order, key] : held) schedule(entries_.at(key));
  advance();
}

std::optional<Duration> Lifecycle::next_expiry() const {
  const auto next = line_.next_end();
  if (!next) return std::nullopt;
  Duration soonest = next->first;
  if (const auto held = queues_.find(Why::kAwaitsMaster); held != queues_.end()) {
    for (const auto& [order, key] : held->second) {
      soonest = std::min(soonest, entries_.at(key).doubted_until);
    }
  }
  return soonest;
}

bool Lifecycle::is_of_another_boot(const Job& job) const {
  const std::optional<Terms>& terms = job.terms();
  return terms && terms->lifetime && terms->lifetime->end.boot != boot_;
}

bool Lifecycle::has_expired(const Job& job) const {
  const std::optional<Terms>& terms = job.terms();
  return terms && terms->lifetime && terms->lifetime->end.uptime <= uptime_();
}

void Lifecycle::schedule(Entry& entry, bool is_new) {
  if (is_of_another_boot(*entry.job)) return hand_back(entry, Why::kDeferred, kTimeUnknown);
  if (has_expired(*entry.job)) return hand_back(entry, Why::kExpired);
  if (is_recalled(*entry.job)) return hand_back(entry, Why::kRecalled);
  if (entry.job->function().empty() && entry.job->load()["fun"].items().empty()) {
    return end_unrun(entry, Why::kUnreadable);
  }
  // `salt` copies a job's metadata to the probes with which it asks after that job.
  if (const auto timeout = timeout_of(*entry.job, {}); !timeout && !entry.job->is_probe()) {
    return end_unrun(entry, Why::kBadTimeout, timeout.error().message);
  }
  Plan plan = planner_(*entry.job);
  if (plan.group_is_gone) return end_unrun(entry, Why::kMasterRemoved);
  if (!plan.may_start) return wait(entry, Why::kAwaitsPillar, is_new);
  if (is_doubted(entry)) return wait(entry, Why::kAwaitsMaster, is_new);
  if (line_.is_behind(*entry.job)) return wait(entry, Why::kEarlierJob, is_new);
  if (plan.route == Route::kAnswered) {
    // It has no effect, so nothing is recorded before its result.
    announce(entry);
    return end(entry, plan.blacked_out ? Why::kBlackout : Why::kFinished,
               {.result = std::move(plan.result)});
  }
  if (const auto limit = lacks_slot(entry, plan.route)) return wait(entry, *limit, is_new);
  count(entry, false);
  entry.attempt = {.name = cat(random_.next()), .route = plan.route};
  entry.reason = Why::kLaunching;
  count(entry, true);
  act(Do::kLaunch, entry);
  // A command's start is recorded within milliseconds, and that sync serves for both.
  actions_.back().sync =
      plan.route == Route::kPython && !entry.job->is_probe() && !std::exchange(entry.synced, true);
}

std::optional<JobReason> Lifecycle::lacks_slot(const Entry& entry, Route route) const {
  if (!takes_slot(*entry.job, route)) return std::nullopt;
  if (processes_ >= limits_.max_processes) return Why::kProcessLimit;
  // Those that wait for memory hold up only their like: a shell may be what mends the machine.
  if (route == Route::kPython && python_processes_ >= limits_.max_python_processes) {
    return Why::kMemoryLimit;
  }
  return std::nullopt;
}

void Lifecycle::wait(Entry& entry, JobReason reason, bool is_new) {
  // The counts include this one. A job that is alone may be of any size.
  if (is_new && waiting_ > limits_.max_waiting) {
    return end_unrun(entry, Why::kQueueFull, cat(limits_.max_waiting, ", by [jobs] max_waiting"));
  }
  if (is_new && waiting_ > 1 && waiting_bytes_ > limits_.max_waiting_bytes) {
    return end_unrun(entry, Why::kQueueFull,
                     cat(limits_.max_waiting_bytes, " bytes, by [jobs] max_waiting_bytes"));
  }
  if (!is_new && entry.reason == reason && entry.synced) return;
  enter(entry, reason);
  act(Do::kWait, entry);
  actions_.back().sync = !std::exchange(entry.synced, true) && !entry.job->is_probe();
}

// Every input that can free a slot or pass a turn on ends with this, so a new job never finds a
// slot that another awaits.
void Lifecycle::advance() {
  while (Entry* entry = next_to_schedule()) schedule(*entry);
}

Lifecycle::Entry* Lifecycle::next_to_schedule() {
  const auto& any = queues_[Why::kProcessLimit];
  const auto& python = queues_[Why::kMemoryLimit];
  if (processes_ < limits_.max_processes) {
    const bool pythons_turn = python_processes_ < limits_.max_python_processes && !python.empty() &&
                              (any.empty() || python.begin()->first < any.begin()->first);
    if (pythons_turn || !any.empty()) return find((pythons_turn ? python : any).begin()->second);
  }
  for (const Key& key : line_.firsts()) {
    if (entries_.at(key).reason == Why::kEarlierJob) return find(key);
  }
  return nullptr;
}

void Lifecycle::handle_launch_failed(const Key& key, const std::string& attempt,
                                     const std::string& why, bool may_pass) {
  Entry* entry = find(key, attempt);
  if (entry == nullptr) return;
  // A process that has asked for leave needs its maker no longer. One that yields is not watched.
  if (entry->reason == Why::kLaunching) {
    launch_failed(*entry, why, may_pass);
  } else if (entry->reason == Why::kStateRun) {
    take_back(*entry);
  }
  advance();
}

void Lifecycle::launch_failed(Entry& entry, const std::string& why, bool may_pass) {
  if (may_pass && ++entry.failed_launches < kMostLaunches) return take_back(entry);
  if (entry.attempt.route != Route::kPython) return end_unrun(entry, Why::kCannotStart, why);
  const Job& job = *entry.job;
  const std::string name =
      job.function().empty() ? job.load()["fun"].describe() : std::string(job.function());
  end(entry, Why::kCannotStart,
      {.result = job.failure(
           cat('\'', name, "' is not available. This call needs Salt's Python: ", why))});
}

// For a job that is known not to have begun.
void Lifecycle::take_back(Entry& entry) {
  act(Do::kLetGo, entry);
  if (entry.reason != Why::kLaunching && entry.reason != Why::kStateRun && !entry.job->is_probe()) {
    act(Do::kRecordWaiting, entry);
    entry.synced = true;
  }
  enter(entry, Why::kAwaitsPillar);
  entry.attempt = {};
  schedule(entry);
}

Lifecycle::Answer Lifecycle::handle_asked(const Key& key, const std::string& attempt,
                                          ProcessId process) {
  Entry* entry = find(key);
  if (entry == nullptr) return recovered_ ? Answer::kNever : Answer::kLater;
  if (entry->reason == Why::kStateQueue && planner_(*entry->job).may_start && !is_doubted(*entry)) {
    entry->attempt = {.name = attempt, .route = Route::kPython};
  } else if (entry->reason != Why::kLaunching || entry->attempt.name != attempt) {
    return Answer::kLater;
  }
  entry->attempt.process = std::move(process);
  enter(*entry, Why::kRecording);
  act(Do::kWatch, *entry);
  if (entry->job->is_probe()) {
    give_leave(*entry);
  } else {
    act(Do::kRecordStart, *entry);
  }
  return Answer::kSoon;
}

void Lifecycle::handle_start_recorded(const Key& key, const std::string& attempt) {
  Entry* entry = find(key, attempt);
  if (entry == nullptr || entry->reason != Why::kRecording) return;
  give_leave(*entry);
  advance();
}

void Lifecycle::give_leave(Entry& entry) {
  // A pillar may have come since the launch. Python heeds all of its rules but the blackout itself.
  const Plan plan = planner_(*entry.job);
  const Route route = entry.attempt.route;
  if (plan.blacked_out || (route != Route::kPython && plan.route != route)) return take_back(entry);
  if (has_expired(*entry.job) || line_.is_behind(*entry.job)) return take_back(entry);
  if (is_doubted(entry) || is_recalled(*entry.job)) return take_back(entry);
  announce(entry);
  enter(entry, Why::kRunning);
  act(Do::kGiveLeave, entry);
}

void Lifecycle::announce(Entry& entry) {
  if (!std::exchange(entry.announced, true)) act(Do::kAnnounce, entry);
}

void Lifecycle::handle_exited(const Key& key, const std::string& attempt, JobReason reason,
                              std::string_view how) {
  Entry* entry = find(key, attempt);
  if (entry == nullptr) return;
  if (has_no_leave_yet(entry->reason)) {
    launch_failed(*entry, std::string(how), true);
  } else if (entry->reason == Why::kStateRun) {
    take_back(*entry);
  } else if (entry->reason == Why::kRunning) {
    end_lost(*entry, reason, how);
  }
  advance();
}

void Lifecycle::handle_sought(const Key& key, const std::optional<ProcessId>& process,
                              bool in_state_queue) {
  Entry* entry = find(key);
  if (entry == nullptr || (entry->reason != Why::kSought && entry->reason != Why::kStateQueue)) {
    return;
  }
  // A parked job with a named attempt cannot have run since: that would have needed leave.
  const bool unbegun = entry->reason == Why::kStateQueue && !entry->attempt.name.empty();
  if (process && !unbegun) {
    entry->attempt.process = process;
    enter(*entry, Why::kRunning);
    act(Do::kWatch, *entry);
  } else if (in_state_queue && entry->reason == Why::kStateQueue) {
    // Not one that is merely sought: a ledger in doubt may have missed that it was killed.
    act(Do::kSeek, *entry);
  } else if (unbegun) {
    take_back(*entry);
  } else {
    end_lost(*entry, Why::kMachineStopped, "the minion or the machine stopped");
  }
  advance();
}

void Lifecycle::handle_report(Report report) {
  using Kind = Report::Kind;
  Entry* entry = report.key ? find(*report.key) : nullptr;
  const bool of_this_attempt =
      entry != nullptr && has_process(entry->reason) && entry->attempt.name == report.attempt;
  if (report.kind == Kind::kYields) {
    if (of_this_attempt && entry->reason == Why::kLaunching) {
      enter(*entry, Why::kStateRun);
      act(Do::kWait, *entry);
    }
    actions_.push_back({.kind = Do::kDropFile, .report = std::move(report)});
  } else if (report.kind == Kind::kParked || report.kind == Kind::kUnbegun) {
    if (of_this_attempt && report.kind == Kind::kUnbegun) {
      launch_failed(*entry, "its process got no leave to run", true);
    } else if (of_this_attempt && !entry->job->is_probe()) {
      act(Do::kLetGo, *entry);
      enter(*entry, Why::kStateQueue);
      act(Do::kRecordParked, *entry);
      act(Do::kWait, *entry);
      // Salt's queue lies in a cache, which may be cleared at any time.
      act(Do::kSeek, *entry);
      if (entry->is_yet_to_begin() && is_of_another_boot(*entry->job)) {
        hand_back(*entry, Why::kDeferred, kTimeUnknown);
      }
    }
    actions_.push_back({.kind = Do::kDropFile, .report = std::move(report)});
  } else if (report.kind == Kind::kNewer) {
    if (entry == nullptr) return;
    act(Do::kLetGo, *entry);
    enter(*entry, Why::kNewerResult);
    act(Do::kWait, *entry);
  } else if (entry == nullptr) {
    // Nobody published it, or it ended just as an earlier daemon did.
    actions_.push_back({.kind = Do::kEnd, .report = std::move(report)});
  } else if (report.kind == Kind::kResult) {
    const JobReason reason = report.reason;
    end(*entry, reason, std::move(report));
  } else {
    report.result =
        entry->job->failure("The job ran, but its result cannot be sent: " + report.problem);
    end(*entry, Why::kResultUnusable, std::move(report));
  }
  advance();
}

std::vector<std::string> Lifecycle::cancel(std::string_view jid, const Key& by) {
  const Entry* killer = find(by);
  const uint64_t before = killer != nullptr ? killer->order : 0;
  std::vector<std::string> jids;
  for (auto at = entries_.lower_bound({std::string(jid), ""}); at != entries_.end();) {
    auto& [key, entry] = *at++;
    if (!jid.empty() && key.jid != jid) break;
    const bool waits = entry.is_yet_to_begin() || entry.reason == Why::kStateQueue;
    if (!waits || entry.job->is_probe() || entry.order >= before) continue;
    jids.push_back(key.jid);
    end_unrun(entry, Why::kCancelled);
  }
  advance();
  return jids;
}

void Lifecycle::handle_stop() {
  for (const auto& [key, entry] : entries_) {
    if (entry.reason == Why::kRecording) act(Do::kRecordWaiting, entry);
  }
}

void Lifecycle::end_unrun(Entry& entry, JobReason reason, std::string_view detail) {
  const std::string more = detail.empty() ? "" : cat(" (", detail, ')');
  end(entry, reason,
      {.result = entry.job->failure(cat("The job did not run: ", explain(reason), more, '.'))});
}

void Lifecycle::hand_back(Entry& entry, JobReason reason, std::string_view why) {
  if (reason == Why::kDeferred) line_.note_deferred(*entry.job);
  end(entry, reason, {.problem = std::string(why.empty() ? explain(reason) : why)});
  actions_.back().kind = Do::kHandBack;
}

void Lifecycle::end_lost(Entry& entry, JobReason reason, std::string_view how) {
  end(entry, reason,
      {.result = entry.job->failure(
           cat("The job was lost: ", how,
               " before it left a result. It may have done all, part or none of its work, and will "
               "not be run again.")),
       .problem = std::string(how)});
}

void Lifecycle::end(Entry& entry, JobReason reason, Report report) {
  count(entry, false);
  const JobPtr job = entry.job;
  actions_.push_back({.kind = Do::kEnd,
                      .job = job,
                      .attempt = entry.attempt,
                      .reason = reason,
                      .report = std::move(report)});
  entries_.erase(job->key());
}

void Lifecycle::enter(Entry& entry, JobReason reason) {
  count(entry, false);
  entry.reason = reason;
  count(entry, true);
}

void Lifecycle::count(const Entry& entry, bool in) {
  const auto add = [in](size_t& sum, size_t part) { sum = in ? sum + part : sum - part; };
  if (is_queued(entry.reason)) {
    add(waiting_, 1);
    add(waiting_bytes_, entry.job->bytes());
    if (in) {
      queues_[entry.reason].emplace(entry.order, entry.job->key());
    } else {
      queues_[entry.reason].erase(entry.order);
    }
  }
  if (!in) {
    line_.remove(*entry.job, entry.order);
  } else if (entry.is_yet_to_begin()) {
    line_.add(*entry.job, entry.order);
  }
  const Route route = entry.attempt.route;
  if (has_process(entry.reason) && takes_slot(*entry.job, route)) {
    add(processes_, 1);
    add(python_processes_, route == Route::kPython ? 1 : 0);
  }
}

Lifecycle::Entry* Lifecycle::find(const Key& key) {
  const auto found = entries_.find(key);
  return found != entries_.end() ? &found->second : nullptr;
}

Lifecycle::Entry* Lifecycle::find(const Key& key, const std::string& attempt) {
  Entry* entry = find(key);
  return entry != nullptr && entry->attempt.name == attempt ? entry : nullptr;
}

void Lifecycle::act(Action::Kind kind, const Entry& entry) {
  actions_.push_back(
      {.kind = kind, .job = entry.job, .attempt = entry.attempt, .reason = entry.reason});
}

std::optional<Action> Lifecycle::poll_action() {
  if (actions_.empty()) return std::nullopt;
  Action action = std::move(actions_.front());
  actions_.pop_front();
  return action;
}

}  // namespace holdfast::jobs
