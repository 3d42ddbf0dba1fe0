// The course of every job that is at work on this machine: how far it has come, and whether it has
// run far longer than is usual. Those that no master published are *local*: scheduled jobs, startup
// states and salt-call's. They show only in Salt's files.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/jobs/lifecycle.h"
#include "agent/jobs/options.h"
#include "agent/jobs/proc_watch.h"
#include "base/io/mailbox.h"
#include "base/io/watchers.h"

namespace holdfast::jobs {

class RunningJobs {
 public:
  // A job runs long past `long_after`, and past this many times the median of its function's last
  // runs.
  static constexpr int kTimesUsual = 5;
  static constexpr size_t kRememberedRuns = 9;
  static constexpr size_t kRememberedFunctions = 256;

  RunningJobs(io::Loop& loop, const Options& options, const Lifecycle& lifecycle);

  // Reads Salt's files, and calls back when that is done or the disk has had its time.
  void look(std::function<void()> then = {});

  // Tells since when local jobs that could change a file are at work, and when none is any more.
  using OnLocalWork = std::function<void(std::optional<WallTime> since)>;
  void on_local_work(OnLocalWork callback) { on_local_work_ = std::move(callback); }

  void note_finished(std::string_view function, const ProcessId& process);
  // For the return of a local job.
  void note_finished(const Value& load);

  // These add to a row of `holdfast jobs`, and to an answer of saltutil.find_job.
  void add_course(Value& row, const Lifecycle::Entry& entry) const;
  void add_progress(Value& found) const;

  // As rows of `holdfast jobs`.
  [[nodiscard]] Value::List local_rows() const;
  // The longest first.
  [[nodiscard]] Value::List long_jobs() const;

 private:
  struct Sighting {
    std::string jid;
    std::string function;
    std::string schedule;
    ProcessId process;
  };

  [[nodiscard]] bool is_published(std::string_view jid) const;
  void noticed(std::string_view jid);
  void take(std::vector<Sighting> local);
  void set_local_work(std::optional<WallTime> since);
  void answer();
  void remember(std::string_view function, Duration took);
  [[nodiscard]] std::optional<Duration> usual(std::string_view function) const;
  [[nodiscard]] bool runs_long(std::string_view function, const ProcessId& process) const;
  [[nodiscard]] static Value progress_of(const Lifecycle::Entry& entry);

  const Options& options_;
  const Lifecycle& lifecycle_;
  std::vector<Sighting> local_;
  std::map<std::string, std::deque<Duration>, std::less<>> runs_;
  std::set<std::string> logged_;  // Jids.
  std::vector<std::function<void()>> waiters_;
  bool looking_ = false;
  bool look_again_ = false;
  std::optional<WallTime> local_work_;
  OnLocalWork on_local_work_;
  ProcWatch watch_;
  io::Timer routine_;
  io::Timer patience_;
  io::Mailbox mailbox_;
};

}  // namespace holdfast::jobs
