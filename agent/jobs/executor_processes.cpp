// The half of Executor that makes jobs' processes, gives them leave and follows them.

#include <unistd.h>

#include <csignal>

#include "agent/jobs/executor.h"
#include "agent/jobs/native/job_control.h"
#include "agent/jobs/native/runner/order.h"
#include "agent/wire/msgpack.h"
#include "base/log.h"

namespace holdfast::jobs {

void Executor::launch(const JobPtr& job, const Attempt& attempt) {
  Process& process = track(*job).process;
  process = {.attempt = attempt.name};
  if (attempt.route == Route::kPython) return launch_python(job, attempt.name);
  if (attempt.route == Route::kCommand) return launch_command(*job, process);
  // The daemon is this job's process.
  static const ProcessId self = identify(getpid());
  static_cast<void>(lifecycle_.handle_asked(job->key(), attempt.name, self));
}

void Executor::launch_command(const Job& job, Process& process) {
  auto on_end = [this, key = job.key(), attempt = process.attempt](Command::End ending) {
    if (Result<Value> content = wire::unpack_in_place(std::move(ending.handed_over))) {
      log::warning("the disk would not take the result of job ", key.jid, "; it is kept in memory");
      return take_result(ending.uid, std::move(*content));
    }
    const io::ExitStatus status = ending.status;
    if (status.signal == SIGKILL && oom_.has_struck()) {
      return exited(key, attempt, JobReason::kOutOfMemory);
    }
    exited(key, attempt, JobReason::kKilled,
           status.signal != 0 ? cat("its process was killed by signal ", status.signal)
                              : cat(kRunnerName, " exited with status ", status.code));
  };
  auto command = Command::start(services_.loop, job, process.attempt,
                                services_.groups[job.origin().group].profile().environment,
                                services_.options, oom_.start(), std::move(on_end));
  if (!command) {
    log::error("cannot run ", job.describe(), ": ", command.error().message);
    return lifecycle_.handle_launch_failed(job.key(), process.attempt, command.error().message,
                                           false);
  }
  process.command = std::move(*command);
  static_cast<void>(
      lifecycle_.handle_asked(job.key(), process.attempt, identify(process.command->pid())));
}

void Executor::launch_python(const JobPtr& job, const std::string& attempt) {
  log::debug("handing ", job->describe(), " to Salt's Python");
  services_.python.run({.group = job->origin().group,
                        .master = job->origin().master,
                        .key = job->key().text(),
                        .attempt = attempt,
                        .load = job->load(),
                        .may_wait = job->terms().has_value()},
                       [this, key = job->key(), attempt](const Result<pid_t>& pid) {
                         if (pid) return watch(key, attempt, identify(*pid));
                         lifecycle_.handle_launch_failed(key, attempt, pid.error().message,
                                                         pid.error().code == EAGAIN);
                         drain();
                       });
}

void Executor::ask_leave(python::LeaveRequest request) {
  const std::optional<Key> key = Key::parse(request.key);
  if (!key) return request.answer(python::Leave::kNever);
  const auto answer = lifecycle_.handle_asked(*key, request.attempt, identify(request.pid));
  if (answer != Lifecycle::Answer::kSoon) {
    return request.answer(answer == Lifecycle::Answer::kLater ? python::Leave::kLater
                                                              : python::Leave::kNever);
  }
  tracked_.at(*key).process = {.attempt = request.attempt, .answer = std::move(request.answer)};
  drain();
}

void Executor::watch(const Key& key, const std::string& attempt, const ProcessId& id) {
  const auto entry = lifecycle_.entries().find(key);
  if (entry == lifecycle_.entries().end() || entry->second.attempt.name != attempt) return;
  Process& process = tracked_.at(key).process;
  if (entry->second.attempt.route != Route::kInDaemon) tracked_.at(key).last_process = id;
  // Our own children, and we ourselves, need no watch.
  if (process.command || process.exit_watch || entry->second.attempt.route == Route::kInDaemon) {
    return;
  }
  process.attempt = attempt;
  oom_.start();
  process.exit_watch = std::make_unique<ExitWatch>(services_.loop, id, [this, key, attempt, id] {
    if (!is_of_this_boot(id)) return exited(key, attempt, JobReason::kMachineStopped);
    exited(key, attempt, oom_.has_struck() ? JobReason::kOutOfMemory : JobReason::kKilled);
  });
}

void Executor::exited(const Key& key, const std::string& attempt, JobReason reason,
                      std::string how) {
  if (how.empty()) how = explain(reason);
  files_.when_read(key, [this, key, attempt, reason, how = std::move(how)] {
    lifecycle_.handle_exited(key, attempt, reason, how);
    drain();
  });
}

// A job's process writes its proc file before it does anything else.
void Executor::seek(const Key& key) {
  struct Traces {
    std::optional<ProcessId> process;
    bool in_state_queue = false;
  };
  const auto traces = std::make_shared<Traces>();
  const auto look = [traces, jid = key.jid, cachedir = services_.options.cachedir] {
    if (const std::optional<Value> running = find_running(cachedir, jid)) {
      traces->process = identify(static_cast<pid_t>((*running)["pid"].as_int().value_or(0)));
    }
    traces->in_state_queue = is_in_state_queue(cachedir, jid);
  };
  const auto tell = [this, key, traces] {
    const auto tracked = tracked_.find(key);
    // A new attempt has made the search pointless, and its findings stale.
    if (tracked == tracked_.end() || !tracked->second.process.search) return;
    lifecycle_.handle_sought(key, traces->process, traces->in_state_queue);
    drain();
  };
  auto& search = tracked_.at(key).process.search;
  search = std::make_unique<io::Timer>(services_.loop, [this, key, look, tell] {
    mailbox_.run_off_loop(look, [this, key, tell] { files_.when_read(key, tell); });
  });
  search->start(kSearchTime);
}

// Salt's own functions cannot see the jobs that wait here.
void Executor::cancel_for(const Job& job) {
  const std::optional<std::string> doomed = job.controls_jobs() ? jid_to_cancel(job) : std::nullopt;
  if (!doomed) return;
  for (std::string& jid : lifecycle_.cancel(*doomed, job.key())) {
    track(job).cancelled.push_back(std::move(jid));
  }
}

void Executor::give_leave(const JobPtr& job, const Attempt& attempt) {
  cancel_for(*job);
  Process& process = track(*job).process;
  if (process.command) process.command->give_leave();
  if (process.answer) std::exchange(process.answer, nullptr)(python::Leave::kGiven);
  if (attempt.route != Route::kInDaemon) return;
  if (job->function().starts_with(kOwnModule)) return report_on_daemon(job);
  if (job->function() != "saltutil.refresh_pillar") return control(job);
  services_.groups.tell(job->origin().group, [](minion::State& state, MonoTime now) {
    state.handle_fetch_wanted(now);
    state.handle_refresh_wanted(now);
  });
  lifecycle_.handle_report({.key = job->key(), .result = job->success(true)});
}

void Executor::control(const JobPtr& job) {
  const std::optional<std::string_view> jid = jid_in_question(*job);
  const auto known = std::make_shared<KnownJobs>(KnownJobs{jid ? own_jobs(*jid) : Value::List()});
  // What the daemon knows of one job is all that there is to know, and needs no disk.
  const bool suffices = job->function() == "saltutil.find_job" && !known->jobs.empty();
  if (suffices || (job->is_probe() && controls_ >= kMostControlsAtOnce)) {
    return lifecycle_.handle_report(
        {.key = job->key(), .result = job->success(suffices ? known->jobs.front() : Value::map())});
  }
  ++controls_;
  const auto answer = std::make_shared<Value>();
  mailbox_.run_off_loop(
      [answer, job, known, cachedir = services_.options.cachedir] {
        *answer = control_jobs(*job, cachedir, *known);
      },
      [this, answer, job] {
        --controls_;
        lifecycle_.handle_report({.key = job->key(), .result = job->success(std::move(*answer))});
        drain();
      });
}

void Executor::report_on_daemon(const JobPtr& job) {
  // By the mailbox, since the answer may come at once, or after the executor's end.
  const auto reply = [this, job, send = mailbox_.sender()](const Result<Value>& data) {
    send([this, job, data] {
      lifecycle_.handle_report(
          {.key = job->key(),
           .result =
               data ? job->success(*data) : job->failure(cat("ERROR: ", data.error().message))});
      drain();
    });
  };
  reporter_(job->function().substr(kOwnModule.size()), reply);
}

void Executor::let_go(Process& process) {
  if (process.answer) process.answer(python::Leave::kWithheld);
  process = {};
}

}  // namespace holdfast::jobs
