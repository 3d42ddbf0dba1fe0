// The half of Executor that follows jobs' processes, and finds them again after a restart.

#include "agent/jobs/executor.h"
#include "agent/jobs/job_control.h"
#include "agent/jobs/load.h"
#include "agent/jobs/runner/order.h"
#include "agent/wire/msgpack.h"
#include "base/log.h"

namespace holdfast::jobs {

void Executor::recover(std::vector<spool::UnfinishedJob> jobs) {
  for (spool::UnfinishedJob& job : jobs) {
    if (!runs_.contains(job.key)) take_up(std::move(job));
  }
  recovered_ = true;
  inbox_.collect();
  advance();
}

void Executor::take_up(spool::UnfinishedJob job) {
  const bool readable = job.load.as_map() != nullptr;
  if (!readable) job.load = Value::map({{"jid", job.key.jid}, {"fun", ""}, {"arg", Value::list()}});
  Run& run = add(std::move(job.key), std::move(job.origin), std::move(job.load));
  if (job.state == spool::JobState::kAccepted) {
    if (readable) return held_.push_back(run.key);
    return end(run, failed_return(run.load, "The job did not run: the key that sealed it is gone."),
               "", true);
  }
  if (job.state == spool::JobState::kParked) {
    run.phase = Phase::kParked;
    if (!is_in_state_queue(services_.options.cachedir, run.key.jid)) search_for(run);
    return;
  }
  run.phase = Phase::kRunning;
  set_slot(run, true);
  const std::optional<ProcessId> process = ProcessId::from_value(job.process);
  if (!process) return search_for(run);
  if (process->is_of_this_boot()) return watch(run, *process);
  mailbox_.post([this, key = run.key] { lose_unless_reported(key, "the machine restarted"); });
}

// The earlier daemon ended between starting the job and recording its process. If there is one, it
// writes its proc file before it does anything else.
void Executor::search_for(Run& run) {
  if (follow_proc_file(run)) return;
  run.search = std::make_unique<io::Timer>(services_.loop, [this, &run] {
    if (follow_proc_file(run)) return;
    if (is_in_state_queue(services_.options.cachedir, run.key.jid)) return park(run);
    run.phase = Phase::kRunning;
    lose_unless_reported(Key(run.key), "the minion or the machine stopped");
  });
  run.search->start(kSearchTime);
}

bool Executor::follow_proc_file(Run& run) {
  const std::optional<Value> running = find_running(services_.options.cachedir, run.key.jid);
  if (running) follow(run, static_cast<pid_t>((*running)["pid"].as_int().value_or(0)));
  return running.has_value();
}

void Executor::follow(Run& run, pid_t pid) {
  if (run.phase == Phase::kParked) {
    run.phase = Phase::kRunning;
    set_slot(run, true);
    services_.spool.set_state(run.key, spool::JobState::kStarted, {});
  }
  // A process that has ended already gets an identity that no process has.
  const ProcessId process = ProcessId::of(pid).value_or(ProcessId{.pid = pid});
  if (!run.probe && process.is_of_this_boot()) {
    services_.spool.note_process(run.key, process.to_value());
  }
  watch(run, process);
}

void Executor::watch(Run& run, const ProcessId& process) {
  run.search.reset();
  run.pid = process.is_alive() ? process.pid : 0;
  run.exit_watch = std::make_unique<ExitWatch>(services_.loop, process, [this, &run] {
    run.pid = 0;
    lose_unless_reported(Key(run.key), "its process was killed or crashed");
  });
}

void Executor::resumed(const std::string& key, pid_t pid) {
  // The word that it was parked must not come after this one.
  inbox_.collect([this, parsed = Key::parse(key), pid] {
    if (Run* run = parsed ? find(*parsed) : nullptr) follow(*run, pid);
  });
}

void Executor::park(Run& run) {
  run.phase = Phase::kParked;
  run.pid = 0;
  run.exit_watch.reset();
  run.search.reset();
  set_slot(run, false);
}

void Executor::command_ended(const Key& key, Command::End ending) {
  if (Run* run = find(key)) run->pid = 0;
  if (Result<Value> content = wire::unpack(ending.handed_over)) {
    log::warning("the disk would not take the result of job ", key.jid, "; it is kept in memory");
    return take_result(ending.uid, std::move(*content));
  }
  const io::ExitStatus status = ending.status;
  lose_unless_reported(key, status.signal != 0
                                ? cat("its process was killed by signal ", status.signal)
                                : cat(kRunnerName, " exited with status ", status.code));
}

void Executor::lose_unless_reported(const Key& key, std::string how) {
  inbox_.collect([this, key, how = std::move(how)] {
    Run* run = find(key);
    if (run == nullptr || run->phase != Phase::kRunning || run->pid != 0) return;
    log::warning(describe_job(run->load), " left no result: ", how);
    end(*run,
        failed_return(run->load, cat("The job was lost: ", how,
                                     " before it left a result. It may have done all, part or none "
                                     "of its work, and will not be run again.")),
        "", true);
  });
}

}  // namespace holdfast::jobs
