#include "agent/jobs/executor.h"

#include <algorithm>

#include "agent/api/groups.h"
#include "agent/jobs/native/job_control.h"
#include "agent/jobs/native/salt_log.h"
#include "agent/wire/crypto.h"
#include "base/clock.h"
#include "base/log.h"

namespace holdfast::jobs {
namespace {

Value row_of(const Job& job, JobReason reason) {
  return Value::map({{"jid", job.key().jid},
                     {"fun", job.load()["fun"]},
                     {"user", job.load()["user"]},
                     {"master", job.origin().master},
                     {"state", stage_of(reason)},
                     {"reason", name_of(reason)},
                     {"detail", explain(reason)}});
}

// Where the kernel does not tell, each daemon counts as a boot of its own.
std::string name_of_this_boot() {
  const std::string name = boot_id();
  return name.empty() ? spool::new_uid() : name;
}

}  // namespace

Executor::Executor(const Services& services)
    : services_(services),
      boot_(name_of_this_boot()),
      lifecycle_(
          services.options.limits,
          [this](const Job& job) {
            const std::string& group = job.origin().group;
            Plan plan = plan_for(job, services_.groups[group], services_.options.salt);
            plan.group_is_gone = !plan.may_start && !api::is_configured(services_.masters, group);
            return plan;
          },
          boot_, time_since_boot, std::hash<std::string>()(wire::random_bytes(sizeof(uint64_t)))),
      expiry_(services.loop, [this] { advance(); }),
      release_again_(services.loop, [this] { release_when_synced(""); }),
      oom_(services.loop, [this] { return !tracked_.empty(); }),
      running_(services.loop, services.options, lifecycle_),
      files_(services.loop, results_directory(services.options), services.options.result_limits,
             {.on_report =
                  [this](Report report) {
                    lifecycle_.handle_report(std::move(report));
                    drain();
                  },
              .room = [this] { return services_.spool.room(); }},
             services.options.id),
      mailbox_(services.loop) {
  services_.spool.unfinished([this](std::vector<spool::UnfinishedJob> jobs) {
    lifecycle_.handle_recovered(std::move(jobs));
    for (const auto& [key, entry] : lifecycle_.entries()) track(*entry.job);
    drain();
    files_.start();
  });
}

void Executor::submit(JobPtr job, std::deque<masters::Sender::Message> before) {
  if (tracked_.contains(job->key())) return;
  track(*job).before_answer = std::move(before);
  lifecycle_.handle_accepted(job);
  // Already now: if it waits for pillar with the jobs that it is to end, they start before it.
  cancel_for(*job);
  drain();
}

BootTime Executor::now() const { return {boot_, time_since_boot()}; }

void Executor::advance() {
  lifecycle_.set_limits(services_.options.limits);
  lifecycle_.handle_changed();
  drain();
}

void Executor::connected(const std::string& group) {
  lifecycle_.handle_connected(group);
  drain();
}

void Executor::take_verdict(const Verdict& verdict) {
  lifecycle_.handle_verdict(verdict.jid, verdict.may_start);
  drain();
}

void Executor::take_result(const std::string& uid, Value content) {
  if (is_of_another_minion(content, services_.options.id)) return;
  lifecycle_.handle_report(report_from(uid, std::move(content)));
  drain();
}

void Executor::stop() {
  lifecycle_.handle_stop();
  drain();
}

Executor::Tracked& Executor::track(const Job& job) {
  const auto [place, is_new] = tracked_.try_emplace(job.key());
  if (is_new) {
    place->second.hold = services_.masters.hold(job.origin().master);
    place->second.since = mono_now();
  }
  return place->second;
}

// An action may give the lifecycle an input, whose actions then join the end of the line.
void Executor::drain() {
  if (std::exchange(draining_, true)) return;
  while (std::optional<Action> action = lifecycle_.poll_action()) carry_out(std::move(*action));
  draining_ = false;
  if (const std::optional<Duration> expiry = lifecycle_.next_expiry()) {
    expiry_.start(std::max<Duration>(*expiry - time_since_boot(), 1ms));
  } else {
    expiry_.stop();
  }
}

void Executor::carry_out(Action action) {
  using Do = Action::Kind;
  if (action.sync) services_.spool.sync();
  at_work_.note(action);
  log_as_salt_does(action, services_.groups, mailbox_);
  switch (action.kind) {
    case Do::kWait:
      return note_wait(action);
    case Do::kAskMaster:
      return services_.spool.acknowledge(action.job->origin(), action.job->key().jid,
                                         action.job->load()["fun"], "accepted",
                                         name_of(JobReason::kAwaitsMaster));
    case Do::kLaunch:
      return launch(action.job, action.attempt);
    case Do::kWatch:
      return watch(action.job->key(), action.attempt.name,
                   action.attempt.process.value_or(ProcessId()));
    case Do::kSeek:
      return seek(action.job->key());
    case Do::kRecordStart:
      return record(action, spool::JobState::kStarted);
    case Do::kRecordWaiting:
      return record(action, spool::JobState::kAccepted);
    case Do::kRecordParked:
      return record(action, spool::JobState::kParked);
    case Do::kAnnounce:
      return announce(*action.job);
    case Do::kGiveLeave:
      return give_leave(action.job, action.attempt);
    case Do::kLetGo:
      return let_go(track(*action.job).process);
    case Do::kEnd:
      return end(std::move(action));
    case Do::kHandBack:
      return hand_back(action);
    case Do::kDropFile:
      return release_when_synced(action.report.file);
  }
}

void Executor::note_wait(const Action& action) {
  log::at(action.job->is_probe() ? log::Level::kDebug : log::Level::kInfo, action.job->describe(),
          " waits (", name_of(action.reason), "): ", explain(action.reason));
}

void Executor::record(const Action& action, spool::JobState state) {
  const Key& key = action.job->key();
  if (action.job->is_probe()) return;
  if (state != spool::JobState::kStarted) {
    const bool parked = state == spool::JobState::kParked;
    return services_.spool.set_state(key, state, parked ? action.attempt.to_value() : Value());
  }
  // After a reboot such a job goes back to its master, which knows whether it has returned.
  if (!action.job->may_be_deferred()) return record_start_once(key, action.attempt);
  services_.spool.set_state(key, state, action.attempt.to_value(),
                            [this, key, attempt = action.attempt.name](bool) {
                              lifecycle_.handle_start_recorded(key, attempt);
                              drain();
                            });
}

void Executor::record_start_once(const Key& key, const Attempt& attempt) {
  services_.spool.start_once(key, attempt.to_value(), [this, key, attempt](bool started) {
    if (started) {
      lifecycle_.handle_start_recorded(key, attempt.name);
      return drain();
    }
    const auto tracked = tracked_.find(key);
    if (tracked == tracked_.end() || tracked->second.process.attempt != attempt.name) return;
    std::unique_ptr<io::Timer>& timer = tracked->second.process.record_again;
    if (!timer) {
      log::warning("job ", key.jid, " waits until the spool's disk takes writes: if it ran now, a ",
                   "reboot would start it again");
      timer = std::make_unique<io::Timer>(
          services_.loop, [this, key, attempt] { record_start_once(key, attempt); });
    }
    timer->start(2s);
  });
}

void Executor::release(const std::string& file, bool durable) {
  files_.release(file, durable);
  // The spool may recover with no further job, and these files may be what fills its disk.
  if (files_.awaits_disk()) release_again_.start(2s);
}

void Executor::release_when_synced(const std::string& file) {
  services_.spool.sync([this, file](bool durable) { release(file, durable); });
}

void Executor::announce(const Job& job) {
  log::debug("running ", job.describe());
  if (!job.load()["start_event"].truthy()) return;
  const std::string& id = services_.options.id;
  spool::Event event{.tag = cat("salt/job/", job.key().jid, "/start/", id),
                     .data = job.start_event_data(id),
                     .to = job.origin(),
                     .jid = job.key().jid};
  if (job.is_probe()) {
    track(job).before_answer.emplace_back(std::move(event));
  } else {
    services_.spool.send_event(std::move(event));
  }
}

void Executor::end(Action action) {
  Report& report = action.report;
  const auto stored = [this, file = report.file](bool durable) { release(file, durable); };
  timed_out_ += report.reason == JobReason::kTimedOut ? 1 : 0;
  if (!action.job) {
    if (report.reason == JobReason::kFinished) running_.note_finished(report.result.load);
    const std::string group = api::group_of(services_.masters, report.master).value_or("");
    return services_.spool.finish({.key = std::move(report.key),
                                   .uid = report.file,
                                   .to = {group, report.master},
                                   .load = std::move(report.result.load)},
                                  stored);
  }
  const Job& job = *action.job;
  const bool lost = stage_of(action.reason) == "lost";
  ++(lost ? lost_ : finished_);
  if (action.reason != JobReason::kFinished) {
    const bool expected = job.is_probe() || action.reason == JobReason::kBlackout;
    log::at(expected ? log::Level::kInfo : log::Level::kWarning, job.describe(),
            lost ? " left no result (" : " has failed (", name_of(action.reason),
            "): ", lost ? report.problem : explain(action.reason));
  }
  Tracked& tracked = track(job);
  let_go(tracked.process);
  if (!tracked.cancelled.empty()) {
    if (Value* answer = report.result.load.find("return"))
      add_cancelled(*answer, tracked.cancelled);
  }
  if (job.is_probe()) {
    answer_probe(job, tracked, std::move(report.result.load));
    files_.discard(report.file);
  } else {
    remember_end(job, action.reason);
    if (action.reason == JobReason::kFinished && tracked.last_process) {
      running_.note_finished(job.function(), *tracked.last_process);
    }
    services_.spool.finish({.key = job.key(),
                            .uid = report.file,
                            .to = job.origin(),
                            .load = std::move(report.result.load),
                            .lost = lost},
                           stored);
  }
  tracked_.erase(job.key());
}

void Executor::hand_back(const Action& action) {
  const Job& job = *action.job;
  const bool expired = action.reason == JobReason::kExpired;
  const bool comes_again = action.reason == JobReason::kDeferred;
  const auto state = comes_again ? spool::JobState::kDeferred : spool::JobState::kExpired;
  log::at(expired ? log::Level::kWarning : log::Level::kInfo, job.describe(), " is not run (",
          name_of(action.reason), "): ", action.report.problem);
  let_go(track(job).process);
  remember_end(job, action.reason);
  services_.spool.end_unrun(
      job.key(), state,
      services_.spool.acknowledgement(job.origin(), job.key().jid, job.load()["fun"],
                                      name_of(action.reason), action.report.problem));
  tracked_.erase(job.key());
}

void Executor::remember_end(const Job& job, JobReason reason) {
  if (ended_.size() == kRememberedEnds) ended_.pop_front();
  ended_.emplace_back(mono_now(), row_of(job, reason));
}

void Executor::answer_probe(const Job& job, Tracked& tracked, Value result) {
  if (job.function() == "test.ping") {
    // An orchestration step trusts only a signed result.
    if (result["metadata"].find("holdfast") != nullptr) {
      services_.sender.sign(result);
    }
  } else if (result["return"] == Value::map() && !job.arguments().empty()) {
    // Python's find_job cannot see the jobs that wait here, and the caller would give them up.
    const std::string_view jid = job.arguments().front().text();
    if (Value::List jobs = jid.empty() ? Value::List() : own_jobs(jid); !jobs.empty()) {
      result.set("return", std::move(jobs.front()));
    }
  }
  if (Value* found = job.function() == "saltutil.find_job" ? result.find("return") : nullptr) {
    running_.add_progress(*found);
  }
  if (!result.is_nil()) tracked.before_answer.emplace_back(std::move(result));
  if (!tracked.before_answer.empty()) {
    services_.sender.send(job.origin().master, std::move(tracked.before_answer));
  }
}

// As in Salt's proc files: all that run for an empty jid, else those with that jid.
Value::List Executor::own_jobs(std::string_view jid) const {
  Value::List jobs;
  const auto& entries = lifecycle_.entries();
  for (auto at = entries.lower_bound({std::string(jid), ""}); at != entries.end(); ++at) {
    const auto& [key, entry] = *at;
    if (!jid.empty() && key.jid != jid) break;
    const pid_t pid = entry.pid();
    if (entry.job->is_probe() || (jid.empty() && pid == 0)) continue;
    Value& job = jobs.emplace_back(entry.job->load());
    job.set("pid", pid);
    if (pid != 0) continue;
    job.set("queued", true);
    job.set("queue_type", stage_of(entry.reason) == "parked" ? "state_queue" : "job_queue");
    job.set("reason", name_of(entry.reason));
  }
  return jobs;
}

Value Executor::status() const {
  Value counts = Value::map();
  for (const std::string_view stage : {"running", "held", "queued", "parked"}) {
    counts.set(stage, std::ranges::count_if(lifecycle_.entries(), [stage](const auto& entry) {
                 return stage_of(entry.second.reason) == stage;
               }));
  }
  counts.set("finished", finished_);
  counts.set("lost", lost_);
  counts.set("timed_out", timed_out_);
  Value::List longest = running_.long_jobs();
  counts.set("running_long", longest.size());
  longest.resize(std::min(longest.size(), kLongJobsInStatus));
  counts.set("longest", std::move(longest));
  return counts;
}

Value Executor::list() const {
  const MonoTime now = mono_now();
  std::map<uint64_t, Value> by_order;
  for (const auto& [key, entry] : lifecycle_.entries()) {
    Value& row = by_order[entry.order] = row_of(*entry.job, entry.reason);
    row.set("pid", entry.pid() != 0 ? Value(entry.pid()) : Value());
    row.set("age_seconds", to_seconds(now - tracked_.at(key).since));
    running_.add_course(row, entry);
  }
  Value jobs = running_.local_rows();
  for (auto& [order, row] : by_order) jobs.push(std::move(row));
  Value ended = Value::list();
  for (auto [when, row] : ended_) {
    row.set("pid", Value());
    row.set("age_seconds", to_seconds(now - when));
    ended.push(std::move(row));
  }
  return Value::map({{"jobs", jobs}, {"ended", ended}});
}

}  // namespace holdfast::jobs
