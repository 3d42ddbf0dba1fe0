// Drives the Lifecycle: carries out its actions on the spool, processes and files, and tells it
// what comes of them. It decides nothing about a job.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "agent/jobs/at_work.h"
#include "agent/jobs/lifecycle.h"
#include "agent/jobs/native/command.h"
#include "agent/jobs/processes.h"
#include "agent/jobs/result_files.h"
#include "agent/jobs/running_jobs.h"
#include "agent/masters/sender.h"
#include "agent/minion/groups.h"
#include "agent/python/job_requests.h"
#include "agent/python/types.h"
#include "agent/spool/spool.h"

namespace holdfast::jobs {

// What the parts of dispatch share. All of it outlives them.
struct Services {
  io::Loop& loop;
  api::Masters& masters;
  spool::Spool& spool;
  python::Python& python;
  const Options& options;
  minion::Groups& groups;
  masters::Sender& sender;
};

class Executor {
 public:
  // How long a started job whose process was never recorded has to show itself, and how
  // often a parked one is looked for in Salt's queue.
  static constexpr Duration kSearchTime = 10s;
  static constexpr size_t kRememberedEnds = 100;
  static constexpr size_t kLongJobsInStatus = 10;
  // Past this many reads of Salt's files at once, the disk hangs: what the daemon knows must do.
  static constexpr size_t kMostControlsAtOnce = 32;

  // Takes up what an earlier daemon left unfinished.
  explicit Executor(const Services& services);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  // A job that the ledger has taken as new, or a probe. `before` goes ahead of a probe's answer.
  void submit(JobPtr job, std::deque<masters::Sender::Message> before = {});
  [[nodiscard]] bool has(const Key& key) const { return tracked_.contains(key); }
  [[nodiscard]] BootTime now() const;
  // For when a group has become ready or the options have changed.
  void advance();
  void connected(const std::string& group);
  void take_verdict(const Verdict& verdict);

  // Answers holdfast.status, .history and .doctor, by the last part of the name.
  using Reporter =
      std::function<void(std::string_view name, std::function<void(Result<Value>)> reply)>;
  void set_reporter(Reporter reporter) { reporter_ = std::move(reporter); }

  void ask_leave(python::LeaveRequest request);
  // `content` is as in a result file.
  void take_result(const std::string& uid, Value content);
  // Hands jobs that have not begun back to the ledger, for the next daemon. Destroy this next.
  void stop();

  // The counts of `holdfast status`.
  [[nodiscard]] Value status() const;
  // The data of `holdfast jobs`: `jobs`, those of this machine and then the masters' oldest first,
  // and `ended`.
  [[nodiscard]] Value list() const;
  // Calls back when list() is up to date with the jobs that no master published.
  void look_around(std::function<void()> then) { running_.look(std::move(then)); }
  [[nodiscard]] AtWork& at_work() { return at_work_; }
  void on_local_work(RunningJobs::OnLocalWork tell) { running_.on_local_work(std::move(tell)); }

 private:
  // The process of one attempt.
  struct Process {
    std::string attempt;
    std::unique_ptr<Command> command;
    std::function<void(python::Leave)> answer;
    std::unique_ptr<ExitWatch> exit_watch;
    std::unique_ptr<io::Timer> search;
    std::unique_ptr<io::Timer> record_again;
  };
  struct Tracked {
    api::Handle hold;
    MonoTime since;
    std::optional<ProcessId> last_process;
    std::deque<masters::Sender::Message> before_answer;  // Of a probe.
    std::vector<std::string> cancelled;                  // By this job.
    Process process;
  };

  void drain();
  void carry_out(Action action);
  Tracked& track(const Job& job);
  void note_wait(const Action& action);
  void record(const Action& action, spool::JobState state);
  void record_start_once(const Key& key, const Attempt& attempt);
  void announce(const Job& job);
  void end(Action action);
  void hand_back(const Action& action);
  void remember_end(const Job& job, JobReason reason);
  void answer_probe(const Job& job, Tracked& tracked, Value result);
  void release(const std::string& file, bool durable);
  void release_when_synced(const std::string& file);
  [[nodiscard]] Value::List own_jobs(std::string_view jid) const;

  // In executor_processes.cpp.
  void launch(const JobPtr& job, const Attempt& attempt);
  void launch_command(const Job& job, Process& process);
  void launch_python(const JobPtr& job, const std::string& attempt);
  void watch(const Key& key, const std::string& attempt, const ProcessId& id);
  void exited(const Key& key, const std::string& attempt, JobReason reason, std::string how = {});
  void seek(const Key& key);
  void give_leave(const JobPtr& job, const Attempt& attempt);
  void cancel_for(const Job& job);
  void control(const JobPtr& job);
  void report_on_daemon(const JobPtr& job);
  static void let_go(Process& process);

  Services services_;
  Reporter reporter_;
  std::string boot_;
  Lifecycle lifecycle_;
  io::Timer expiry_;
  io::Timer release_again_;
  std::map<Key, Tracked> tracked_;
  std::deque<std::pair<MonoTime, Value>> ended_;
  bool draining_ = false;
  size_t controls_ = 0;
  uint64_t finished_ = 0;
  uint64_t lost_ = 0;
  uint64_t timed_out_ = 0;
  AtWork at_work_;
  OomWatch oom_;
  RunningJobs running_;
  ResultFiles files_;
  io::Mailbox mailbox_;
};

}  // namespace holdfast::jobs
