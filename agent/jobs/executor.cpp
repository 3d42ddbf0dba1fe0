#include "agent/jobs/executor.h"

#include <algorithm>

#include "agent/jobs/job_control.h"
#include "agent/jobs/load.h"
#include "base/log.h"

namespace holdfast::jobs {

Executor::Executor(const Services& services)
    : services_(services),
      inbox_(
          services.loop, results_directory(services.options),
          [this](const std::string& uid, Value content) { take_result(uid, std::move(content)); }),
      mailbox_(services.loop) {
  services_.spool.unfinished(
      [this](std::vector<spool::UnfinishedJob> jobs) { recover(std::move(jobs)); });
}

void Executor::submit(spool::Job job, std::function<void(const spool::Admission&)> on_admission) {
  // Most jobs have nothing to wait for, and are accepted and started with one sync.
  job.start = recovered_ && services_.groups[job.origin.group].is_fresh();
  const bool slot = job.start && plan(job.origin, job.load).needs_process();
  if (slot && !(has_free_slot() && queued_.empty())) job.start = false;
  const bool reserved = slot && job.start;
  if (reserved) ++slots_;
  if (job.start) starting_at_once_.insert(job.key);

  const auto hold = std::make_shared<api::Handle>(services_.masters.hold(job.origin.master));
  auto on_recorded = [this, job, reserved, hold, on_admission = std::move(on_admission)](
                         const spool::Admission& admission) mutable {
    if (reserved) --slots_;
    if (job.start) starting_at_once_.erase(starting_at_once_.find(job.key));
    on_admission(admission);
    if (admission.verdict != spool::Admission::Verdict::kNew || runs_.contains(job.key)) {
      if (reserved) advance();
      return;
    }
    Run& run = add(std::move(job.key), std::move(job.origin), std::move(job.load));
    set_slot(run, reserved);
    job.start ? launch(run) : schedule(run);
  };
  services_.spool.accept(std::move(job), std::move(on_recorded));
}

void Executor::submit_probe(spool::Job job, std::deque<Courier::Message> before) {
  if (runs_.contains(job.key)) return;
  Run& run = add(std::move(job.key), std::move(job.origin), std::move(job.load));
  run.probe = true;
  run.before_answer = std::move(before);
  schedule(run);
}

Executor::Run& Executor::add(Key key, spool::Destination origin, Value load) {
  Run& run = runs_[key];
  run.hold = services_.masters.hold(origin.master);
  run.key = std::move(key);
  run.origin = std::move(origin);
  run.load = std::move(load);
  return run;
}

Executor::Run* Executor::find(const Key& key) {
  const auto found = runs_.find(key);
  return found != runs_.end() ? &found->second : nullptr;
}

void Executor::set_slot(Run& run, bool taken) {
  if (std::exchange(run.has_slot, taken) == taken) return;
  taken ? ++slots_ : --slots_;
  if (!taken && !queued_.empty()) mailbox_.post([this] { advance(); });
}

Plan Executor::plan(const spool::Destination& origin, const Value& load) const {
  return plan_for(load, services_.groups[origin.group].profile(), services_.options.salt);
}

void Executor::advance() {
  const auto take_turn = [this](const Key& key, Phase phase) {
    Run* run = find(key);
    if (run != nullptr && run->phase == phase) schedule(*run);
  };
  while (!queued_.empty() && has_free_slot()) {
    const Key key = std::move(queued_.front());
    queued_.pop_front();
    take_turn(key, Phase::kQueued);
  }
  for (const Key& key : std::exchange(held_, {})) take_turn(key, Phase::kHeld);
}

void Executor::schedule(Run& run) {
  const Group& group = services_.groups[run.origin.group];
  if (!group.is_fresh() && !services_.groups.is_configured(run.origin.group)) {
    return end(run, failed_return(run.load, "The job did not run: its master left the config."));
  }
  const bool needs_process = plan(run.origin, run.load).needs_process();
  if (run.probe && group.answers_probes() && (group.is_fresh() || !needs_process)) {
    return launch(run);
  }
  if (!group.is_fresh() || !recovered_) return make_wait(run, Phase::kHeld);
  // Those that come from the queue are at its head, and find a slot free.
  const bool overtakes = run.phase != Phase::kQueued && !queued_.empty();
  if (needs_process && (!has_free_slot() || overtakes)) return make_wait(run, Phase::kQueued);
  set_slot(run, needs_process);
  run.phase = Phase::kStarting;
  services_.spool.set_state(run.key, spool::JobState::kStarted, [this, key = run.key](bool) {
    if (Run* started = find(key)) launch(*started);
  });
}

void Executor::make_wait(Run& run, Phase phase) {
  const size_t limit = services_.options.max_waiting;
  if (held_.size() + queued_.size() >= limit) {
    return end(run, failed_return(run.load, cat("The job did not run: ", limit,
                                                " others wait already ([jobs] max_waiting).")));
  }
  run.phase = phase;
  (phase == Phase::kHeld ? held_ : queued_).push_back(run.key);
}

void Executor::launch(Run& run) {
  run.phase = Phase::kRunning;
  log::at(run.probe ? log::Level::kDebug : log::Level::kInfo, "running ", describe_job(run.load),
          " for ", printable(run.load["user"].text()));
  announce_start(run);
  Plan chosen = plan(run.origin, run.load);
  set_slot(run, chosen.needs_process() && !run.probe);
  switch (chosen.route) {
    case Plan::Route::kPython:
      return launch_python(run);
    case Plan::Route::kCommand:
      return launch_command(run);
    case Plan::Route::kAnswered:
      return end(run, std::move(chosen.result));
    case Plan::Route::kJobControl: {
      const OwnJobs own = [this](std::string_view jid) { return own_jobs(jid); };
      return end(run, successful_return(run.load,
                                        control_jobs(run.load, services_.options.cachedir, own)));
    }
    case Plan::Route::kRefreshPillar:
      services_.groups[run.origin.group].refresh_without_python();
      services_.python.refresh(run.origin.group);
      return end(run, successful_return(run.load, true));
  }
}

void Executor::announce_start(Run& run) {
  if (!run.load["start_event"].truthy()) return;
  const std::string& id = services_.options.id;
  spool::Event event{.tag = cat("salt/job/", run.key.jid, "/start/", id),
                     .data = start_event_data(run.load, id),
                     .to = run.origin,
                     .jid = run.key.jid};
  if (run.probe) {
    run.before_answer.emplace_back(std::move(event));
  } else {
    services_.spool.send_event(std::move(event));
  }
}

void Executor::launch_command(Run& run) {
  auto command = Command::start(
      services_.loop, {.key = run.key.text(), .master = run.origin.master, .load = run.load},
      services_.groups[run.origin.group].profile(), services_.options,
      [this, key = run.key](Command::End ending) { command_ended(key, std::move(ending)); });
  if (!command) {
    log::error("cannot run ", describe_job(run.load), ": ", command.error().message);
    return end(run, failed_return(run.load, cat("The job did not run: ", command.error().message)));
  }
  run.command = std::move(*command);
  run.pid = run.command->pid();
  if (const auto process = ProcessId::of(run.pid)) {
    services_.spool.note_process(run.key, process->to_value());
  }
}

void Executor::launch_python(Run& run) {
  log::debug("handing ", describe_job(run.load), " to Salt's Python");
  services_.python.run(
      {.group = run.origin.group,
       .master = run.origin.master,
       .key = run.key.text(),
       .load = run.load},
      [this, key = run.key](const Result<pid_t>& pid) {
        Run* started = find(key);
        // It may have ended, or been parked and even resumed, before this word came.
        if (started == nullptr || started->phase != Phase::kRunning || started->pid != 0) return;
        if (pid) return follow(*started, *pid);
        if (follow_proc_file(*started)) return;
        const Value& function = started->load["fun"];
        end(*started,
            failed_return(
                started->load,
                cat('\'', function.as_string() != nullptr ? function.text() : function.describe(),
                    "' is not available. This call needs Salt's Python: ", pid.error().message)));
      });
}

void Executor::answer_probe(Run& run, Value result) {
  if (run.load["fun"].text() == "test.ping") {
    // An orchestration step trusts only a signed result. One that cannot be signed goes anyway.
    if (result["metadata"].find("holdfast") != nullptr) {
      static_cast<void>(services_.spool.sign_return(result));
    }
  } else if (result["return"] == Value::map() && !run.load["arg"].items().empty()) {
    // Python's find_job cannot see the jobs that wait here, and the caller would give them up.
    const std::string_view jid = run.load["arg"].items().front().text();
    if (Value::List jobs = jid.empty() ? Value::List() : own_jobs(jid); !jobs.empty()) {
      result.set("return", std::move(jobs.front()));
    }
  }
  if (!result.is_nil()) run.before_answer.emplace_back(std::move(result));
  if (!run.before_answer.empty()) {
    services_.courier.send(run.origin.master, std::move(run.before_answer));
  }
}

void Executor::end(Run& run, Value result, const std::string& uid, bool lost) {
  ++(lost ? lost_ : finished_);
  if (run.probe) {
    answer_probe(run, std::move(result));
    if (!uid.empty()) inbox_.discard(uid);
  } else {
    services_.spool.finish(
        {.key = run.key, .uid = uid, .to = run.origin, .load = std::move(result), .lost = lost},
        [this, uid](bool durable) {
          if (!uid.empty()) inbox_.release(uid, durable);
        });
  }
  set_slot(run, false);
  runs_.erase(runs_.find(run.key));
}

void Executor::take_result(const std::string& uid, Value content) {
  const std::optional<Key> key = Key::parse(content["job"].text());
  Run* run = key ? find(*key) : nullptr;
  if (content["state"].text() == "parked") {
    if (run == nullptr || run->probe) return inbox_.discard(uid);
    park(*run);
    services_.spool.set_state(run->key, spool::JobState::kParked,
                              [this, uid](bool durable) { inbox_.release(uid, durable); });
    return;
  }
  if (const Value* reason = content.find("unreadable")) {
    if (run == nullptr) return;
    const std::string message = cat("The job ran, but its result cannot be sent: ", reason->text());
    return end(*run, failed_return(run->load, message), uid);
  }
  Value load = content["load"].as_map() != nullptr ? content.take("load") : Value();
  if (run != nullptr) return end(*run, std::move(load), uid);
  // Nobody published it, or it ended just as an earlier daemon did.
  const std::string master(content["master"].text());
  services_.spool.finish({.key = key,
                          .uid = uid,
                          .to = {services_.groups.name_for_master(master), master},
                          .load = std::move(load)},
                         [this, uid](bool durable) { inbox_.release(uid, durable); });
}

Value::List Executor::own_jobs(std::string_view jid) const {
  Value::List jobs;
  for (auto at = runs_.lower_bound({std::string(jid), ""}); at != runs_.end(); ++at) {
    const Run& run = at->second;
    if (!jid.empty() && run.key.jid != jid) break;
    if (run.probe || run.load.as_map() == nullptr || (jid.empty() && run.pid == 0)) continue;
    Value& job = jobs.emplace_back(run.load);
    job.set("pid", run.pid);
    if (run.pid != 0) continue;
    job.set("queued", true);
    job.set("queue_type", run.phase == Phase::kParked ? "state_queue" : "job_queue");
  }
  return jobs;
}

void Executor::stop() {
  // Every unfinished job is in runs_, so one that is not there is new, or has ended and stays so.
  std::vector<Key> not_begun;
  for (const Key& key : starting_at_once_) {
    if (!runs_.contains(key)) not_begun.push_back(key);
  }
  for (const auto& [key, run] : runs_) {
    if (run.phase == Phase::kStarting) not_begun.push_back(key);
  }
  for (const std::string& text : services_.python.withdraw_unsent()) {
    if (auto key = Key::parse(text)) not_begun.push_back(std::move(*key));
  }
  for (Key& key : not_begun) {
    services_.spool.set_state(std::move(key), spool::JobState::kAccepted, {});
  }
}

Value Executor::status() const {
  const auto count = [this](Phase phase) {
    return std::ranges::count_if(runs_,
                                 [phase](const auto& run) { return run.second.phase == phase; });
  };
  return Value::map({{"running", count(Phase::kStarting) + count(Phase::kRunning)},
                     {"held", count(Phase::kHeld)},
                     {"queued", count(Phase::kQueued)},
                     {"parked", count(Phase::kParked)},
                     {"finished", finished_},
                     {"lost", lost_}});
}

}  // namespace holdfast::jobs
