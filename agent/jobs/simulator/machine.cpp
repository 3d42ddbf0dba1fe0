#include <algorithm>

#include "agent/jobs/simulator/world.h"

namespace holdfast::jobs::simulator {

Machine::Machine(uint64_t seed, bool tracing) : random(seed), tracing_(tracing) {}
Machine::~Machine() = default;

void Machine::after(Duration delay, Step step) { steps_.emplace(now + delay, std::move(step)); }

void Machine::soon(Step step) {
  const uint64_t luck = random.below(100);
  const Duration longest = luck < 70 ? Duration(5ms) : luck < 97 ? Duration(100ms) : Duration(8s);
  after(random.between(0s, longest), std::move(step));
}

bool Machine::take_step() {
  if (steps_.empty() || !outcome.broken_promise.empty()) return false;
  auto next = steps_.extract(steps_.begin());
  now = next.key();
  next.mapped()();
  return true;
}

void Machine::require(bool holds, std::string_view promise, const Key& key) {
  if (holds || !outcome.broken_promise.empty()) return;
  outcome.broken_promise = cat(promise, key.jid.empty() ? "" : ": job ", key.jid);
}

void Machine::start_daemon() {
  if (daemon) return;
  if (std::exchange(off_, false)) booted_ = now;
  note("the daemon starts");
  daemon = std::make_unique<Daemon>(*this);
}

void Machine::end_daemon(bool cleanly) {
  if (!daemon) return;
  note(cleanly ? "the daemon stops" : "the daemon is killed");
  daemon->check_what_is_kept();
  if (cleanly) daemon->stop();
  for (const Key& key : daemon->unsaved()) histories.at(key).past_promises = true;
  if (!missed.empty() && !lists_missed) {
    for (auto& [key, history] : histories) history.past_promises = history.written_off = true;
  }
  daemon.reset();
  for (const auto& [key, row] : ledger) {
    // The daemon itself is the process of such a job.
    if (row.state == spool::JobState::kStarted && row.attempt.route == Route::kInDaemon &&
        !cleanly) {
      histories.at(key).may_be_lost = true;
    }
  }
  for (auto& [pid, process] : processes) {
    const auto row = ledger.find(process.key);
    if (!cleanly && row != ledger.end() && row->second.attempt.name == process.attempt) {
      process.excused = true;
    }
    if (process.excused && process.killed) histories.at(process.key).may_be_lost = true;
    if (process.asked) withhold_leave(pid);
  }
}

void Machine::cut_power() {
  note("the power fails");
  end_daemon(false);
  for (const auto& [pid, process] : processes) kill(pid);
  // What was not synced may or may not have reached the disk.
  if (random.chance(0.7)) ledger = synced_ledger;
  synced_ledger = ledger;
  // Salt's queue lies in a cache.
  if (random.chance(0.3)) state_queue.clear();
  boot += '+';
  off_ = true;
}

pid_t Machine::fork(Process process) {
  note("process ", ++last_pid_, " is made for job ", process.key.jid);
  processes.emplace(last_pid_, std::move(process));
  return last_pid_;
}

void Machine::soon_in(pid_t pid, Step step) {
  soon([this, pid, step = std::move(step)] {
    if (processes.at(pid).alive) step();
  });
}

void Machine::ask_for_leave(pid_t pid) {
  soon_in(pid, [this, pid] {
    processes.at(pid).asked = true;
    daemon ? daemon->asked(pid) : withhold_leave(pid);
  });
}

void Machine::yield(pid_t pid) {
  soon_in(pid, [this, pid] { leave_word(pid, Report::Kind::kYields); });
}

void Machine::give_leave(pid_t pid) {
  Process& process = processes.at(pid);
  process.excused = true;
  if (process.killed) histories.at(process.key).may_be_lost = true;
  if (!std::exchange(process.answered, true)) soon_in(pid, [this, pid] { work(pid); });
}

void Machine::withhold_leave(pid_t pid) {
  if (std::exchange(processes.at(pid).answered, true)) return;
  soon_in(pid, [this, pid] { leave_word(pid, Report::Kind::kUnbegun); });
}

void Machine::refuse(pid_t pid, bool for_good) {
  Process& process = processes.at(pid);
  process.answered = true;
  if (for_good && process.resumes) state_queue.erase(process.key);
  soon_in(pid, [this, pid] { exit(pid); });
}

void Machine::work(pid_t pid) {
  Process& process = processes.at(pid);
  if (process.resumes) state_queue.erase(process.key);
  if (process.python && !healing && random.chance(0.2)) {
    note("Salt parks job ", process.key.jid);
    state_queue.insert(process.key);
    histories.at(process.key).was_parked = true;
    return soon_in(pid, [this, pid] { leave_word(pid, Report::Kind::kParked); });
  }
  begin(process.key);
  process.working = true;
  const auto busy = std::ranges::count_if(processes, [this](const auto& other) {
    return other.second.working && !histories.at(other.second.key).was_parked;
  });
  require(disk_has_failed || static_cast<size_t>(busy) <= limits.max_processes,
          "more jobs run than process_count_max allows");
  soon_in(pid, [this, pid] { leave_word(pid, Report::Kind::kResult); });
}

void Machine::begin(const Key& key) {
  note("job ", key.jid, " BEGINS");
  History& history = histories.at(key);
  require(++history.runs == 1, "a job starts twice", key);
  require(!history.killed, "a job runs although it was killed while it waited", key);
  // A ledger in doubt calls a job lost that may have leave from the daemon before.
  const bool in_doubt =
      history.past_promises && history.reported && stage_of(*history.reported) == "lost";
  require(!history.reported || in_doubt, "a job runs after it was reported", key);
}

void Machine::leave_word(pid_t pid, Report::Kind kind) {
  Process& process = processes.at(pid);
  process.working = false;
  Report word{
      .kind = kind, .file = cat(++last_file_), .key = process.key, .attempt = process.attempt};
  if (!disk_full) {
    note("process ", pid, " leaves file ", word.file, " of kind ", static_cast<int>(kind));
    if (kind == Report::Kind::kResult) histories.at(process.key).left_result = true;
    // With its word on the disk, nothing about it is in doubt any more.
    process.excused = false;
    process.attempt.clear();
    files.emplace(word.file, word);
    if (daemon) soon([this] { daemon ? daemon->read_files() : void(); });
  } else if (daemon) {
    // It lives in the daemon's memory alone.
    histories.at(process.key).past_promises = true;
    daemon->take_report(std::move(word));
  } else {
    return after(2s,
                 [this, pid, kind] { soon_in(pid, [this, pid, kind] { leave_word(pid, kind); }); });
  }
  soon_in(pid, [this, pid] { exit(pid); });
}

void Machine::kill(pid_t pid) {
  Process& process = processes.at(pid);
  if (!process.alive) return;
  note("process ", pid, " is killed");
  process.killed = true;
  if (process.excused) histories.at(process.key).may_be_lost = true;
  exit(pid);
}

void Machine::exit(pid_t pid) {
  Process& process = processes.at(pid);
  process.alive = process.working = false;
  if (daemon) daemon->exited(pid);
}

Value Machine::compile_pillar() const {
  Value pillar = Value::map({{"serial", pillar_serial}});
  // The file that fails to render may well be the one with the blackout.
  pillar_broken ? pillar.set("_errors", "a typo") : pillar.set("minion_blackout", blackout);
  return pillar;
}

void Machine::report(const Key& key, JobReason reason) {
  note("job ", key.jid, " is REPORTED: ", name_of(reason));
  ++outcome.ends[std::string(name_of(reason))];
  History& history = histories.at(key);
  const bool first = !std::exchange(history.reported, reason);
  history.on_master = false;
  if (history.past_promises) return;
  require(first, "a job has two results", key);
  const std::string_view stage = stage_of(reason);
  require(!history.left_result || stage == "finished", "a true result is thrown away", key);
  require(history.runs == 0 || stage != "not run", "a job that ran is reported as not run", key);
  require(reason != JobReason::kCannotStart || python_missing ||
              history.launches >= Lifecycle::kMostLaunches,
          "a job that never began is given up", key);
  if (stage != "lost") return;
  require(history.runs > 0 || history.may_be_lost, "a job that never began is lost", key);
  require(std::ranges::none_of(processes,
                               [&key](const auto& process) {
                                 return process.second.key == key && process.second.working;
                               }),
          "a job is lost while it runs", key);
}

void Machine::keep_waiting(const Key& key) {
  if (!std::exchange(histories.at(key).on_master, true)) send_again(key);
}

void Machine::send_again(const Key& key) {
  after(random.between(0s, 6s), [this, key] {
    const History& history = histories.at(key);
    if (!history.on_master || history.written_off || now >= history.deadline) return;
    if (daemon) daemon->publish(history.job, true);
    send_again(key);
  });
}

void Machine::take_back(const Key& key, JobReason reason) {
  const History& history = histories.at(key);
  require(history.deadline.has_value(), "a job that may not wait is handed back", key);
  require(history.runs == 0, "a job that ran is handed back", key);
  if (reason == JobReason::kExpired) {
    require(now >= history.deadline, "a job expires before its time", key);
    require(!healing || history.deadline < healed_at + 1h, "a job waits though all is well", key);
    return report(key, reason);
  }
  note("job ", key.jid, " is DEFERRED");
  ++outcome.ends[std::string(name_of(reason))];
  keep_waiting(key);
}

}  // namespace holdfast::jobs::simulator
