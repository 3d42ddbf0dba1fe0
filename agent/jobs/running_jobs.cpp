#include "agent/jobs/running_jobs.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "agent/jobs/native/job_control.h"
#include "agent/jobs/processes.h"
#include "agent/jobs/progress.h"
#include "base/clock.h"
#include "base/log.h"

namespace holdfast::jobs {
namespace {

// Seldom, because each look wakes an idle daemon.
constexpr int kLooksUntilLong = 5;
constexpr Duration kDiskPatience = 2s;
// A job that is killed leaves its file, and so does a salt-call that fails.
constexpr Duration kLookAtLocalWork = 1s;
// In `cachedir`. The worker keeps a `proc` there, for the scheduled jobs that Salt does not list.
constexpr std::string_view kUnlisted = "/holdfast_unlisted";

bool may_change_files(std::string_view function) {
  return !function.starts_with("test.") && function != "mine.update";
}

std::string name_of_function(const Value& named) {
  return named.is_string() ? printable(named.text()) : named.describe();
}

}  // namespace

RunningJobs::RunningJobs(io::Loop& loop, const Options& options, const Lifecycle& lifecycle)
    : options_(options),
      lifecycle_(lifecycle),
      watch_(loop, {options.cachedir + "/proc", cat(options.cachedir, kUnlisted, "/proc")},
             std::bind_front(&RunningJobs::noticed, this)),
      routine_(loop, [this] { look(); }),
      patience_(loop, [this] { answer(); }),
      mailbox_(loop) {}

bool RunningJobs::is_published(std::string_view jid) const {
  const auto next = lifecycle_.entries().lower_bound({std::string(jid), ""});
  return next != lifecycle_.entries().end() && next->first.jid == jid;
}

void RunningJobs::noticed(std::string_view jid) {
  if (!jid.empty()) {
    if (is_published(jid)) return;
    watch_.follow(jid);
    set_local_work(start_of_new_job(jid, wall_now()));
  }
  look_again_ = looking_;
  look();
}

void RunningJobs::set_local_work(std::optional<WallTime> since) {
  if (since && local_work_) since = std::min(since, local_work_);
  if (std::exchange(local_work_, since) != since && on_local_work_) on_local_work_(since);
}

void RunningJobs::look(std::function<void()> then) {
  if (then && waiters_.empty()) patience_.start(kDiskPatience);
  if (then) waiters_.push_back(std::move(then));
  if (std::exchange(looking_, true)) return;
  std::set<std::string> published;
  for (const auto& [key, entry] : lifecycle_.entries()) published.insert(key.jid);
  const auto found = std::make_shared<std::vector<Sighting>>();
  mailbox_.run_off_loop(
      [found, published = std::move(published), cachedir = options_.cachedir] {
        for (const std::string& place : {cachedir, cat(cachedir, kUnlisted)}) {
          for (const std::string& jid : list_running(place)) {
            const auto job = published.contains(jid) ? std::nullopt : find_running(place, jid);
            if (!job) continue;
            found->push_back({jid, name_of_function((*job)["fun"]),
                              std::string((*job)["schedule"].text()),
                              identify(static_cast<pid_t>((*job)["pid"].as_int().value_or(0)))});
          }
        }
      },
      [this, found] { take(std::move(*found)); });
}

void RunningJobs::take(std::vector<Sighting> local) {
  looking_ = false;
  local_ = std::move(local);
  // Some were published, or taken up from the ledger, during the look.
  std::erase_if(local_, [this](const Sighting& job) { return is_published(job.jid); });
  std::optional<WallTime> since;
  for (const Sighting& job : local_) {
    if (may_change_files(job.function))
      since = std::min<WallTime>(since.value_or(WallTime::max()), wall_now() - age_of(job.process));
  }
  // A job that has just begun may be missing.
  if (since || !look_again_) set_local_work(since);
  const std::set<std::string> before = std::exchange(logged_, {});
  for (const Value& job : long_jobs()) {
    const std::string& jid = *logged_.emplace(job["jid"].text()).first;
    if (before.contains(jid)) continue;
    log::warning(job["fun"].text(), " (job ", printable(jid), ") has run for ",
                 job["seconds"].describe(), " s, far longer than is usual");
  }
  const Duration pause = options_.long_after / kLooksUntilLong;
  routine_.start(since ? std::min(pause, kLookAtLocalWork) : pause);
  answer();
  if (std::exchange(look_again_, false)) look();
}

void RunningJobs::answer() {
  patience_.stop();
  for (const auto& then : std::exchange(waiters_, {})) then();
}

void RunningJobs::note_finished(std::string_view function, const ProcessId& process) {
  if (is_of_this_boot(process) && process.start_ticks >= 0) remember(function, age_of(process));
}

void RunningJobs::note_finished(const Value& load) {
  const auto seen = std::ranges::find_if(
      local_, [&load](const Sighting& job) { return load["pid"].as_int() == job.process.pid; });
  // One that no look has met was short.
  remember(load["fun"].text(), seen != local_.end() ? age_of(seen->process) : Duration::zero());
}

void RunningJobs::remember(std::string_view function, Duration took) {
  if (function.empty() || function.size() > 200) return;
  // A function that is unknown is taken to be quick, so a quick one needs no place yet.
  const bool is_known = runs_.contains(function);
  if (!is_known && runs_.size() == kRememberedFunctions) {
    if (took * kTimesUsual < options_.long_after) return;
    runs_.erase(std::ranges::min_element(
        runs_, {}, [](const auto& known) { return std::ranges::max(known.second); }));
  }
  std::deque<Duration>& runs = runs_[std::string(function)];
  if (runs.size() == kRememberedRuns) runs.pop_front();
  runs.push_back(took);
}

std::optional<Duration> RunningJobs::usual(std::string_view function) const {
  const auto known = runs_.find(function);
  if (known == runs_.end()) return std::nullopt;
  std::vector<Duration> runs(known->second.begin(), known->second.end());
  std::ranges::sort(runs);
  return runs[(runs.size() - 1) / 2];
}

bool RunningJobs::runs_long(std::string_view function, const ProcessId& process) const {
  const Duration age = age_of(process);
  return age > options_.long_after && age > usual(function).value_or(Duration()) * kTimesUsual &&
         is_alive(process);
}

Value RunningJobs::progress_of(const Lifecycle::Entry& entry) {
  if (entry.pid() == 0) return {};
  Value progress = read_progress(entry.pid());
  const bool is_silent = progress.is_nil() && entry.attempt.route == Route::kCommand;
  return is_silent ? Value::map({{"output_bytes", 0}}) : progress;
}

void RunningJobs::add_course(Value& row, const Lifecycle::Entry& entry) const {
  row.set("progress", progress_of(entry));
  const std::optional<ProcessId>& process = entry.attempt.process;
  const bool has_process = entry.pid() != 0 && process && is_alive(*process);
  row.set("long", has_process && runs_long(entry.job->function(), *process));
  // The job may be older than this daemon.
  if (!has_process) return;
  const double known_for = row["age_seconds"].as_double().value_or(0);
  row.set("age_seconds", std::max(known_for, to_seconds(age_of(*process))));
}

void RunningJobs::add_progress(Value& found) const {
  const auto pid = static_cast<pid_t>(found["pid"].as_int().value_or(0));
  if (pid <= 0) return;
  const auto entry = lifecycle_.entries().lower_bound({std::string(found["jid"].text()), ""});
  const bool is_ours = entry != lifecycle_.entries().end() && entry->second.pid() == pid;
  Value progress = is_ours ? progress_of(entry->second) : read_progress(pid);
  if (!progress.is_nil()) found.set("progress", std::move(progress));
}

Value::List RunningJobs::local_rows() const {
  Value::List rows;
  for (const Sighting& job : local_) {
    if (!is_alive(job.process)) continue;
    rows.push_back(Value::map(
        {{"jid", job.jid},
         {"fun", job.function},
         {"user", Value()},
         {"master", Value()},
         {"state", stage_of(JobReason::kRunning)},
         {"reason", name_of(JobReason::kRunning)},
         {"detail", job.schedule.empty() ? std::string("it was started on this machine")
                                         : "it was started by the schedule " + job.schedule},
         {"pid", job.process.pid},
         {"age_seconds", to_seconds(age_of(job.process))},
         {"progress", read_progress(job.process.pid)},
         {"long", runs_long(job.function, job.process)}}));
  }
  return rows;
}

Value::List RunningJobs::long_jobs() const {
  Value::List jobs;
  const auto add = [&](const Sighting& job) {
    const std::optional<Duration> took = usual(job.function);
    jobs.push_back(Value::map({{"jid", job.jid},
                               {"fun", job.function},
                               {"seconds", std::lround(to_seconds(age_of(job.process)))},
                               {"usual_seconds", took ? Value(to_seconds(*took)) : Value()},
                               {"progress", read_progress(job.process.pid)}}));
  };
  for (const Sighting& job : local_) {
    if (runs_long(job.function, job.process)) add(job);
  }
  for (const auto& [key, entry] : lifecycle_.entries()) {
    const std::optional<ProcessId>& process = entry.attempt.process;
    if (entry.pid() != 0 && process && runs_long(entry.job->function(), *process)) {
      add({key.jid, name_of_function(entry.job->load()["fun"]), "", *process});
    }
  }
  std::ranges::stable_sort(jobs, std::greater(),
                           [](const Value& job) { return job["seconds"].as_int(); });
  return jobs;
}

}  // namespace holdfast::jobs
