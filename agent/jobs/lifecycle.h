// Takes each job from its entry in the ledger to its one result. Pure. Its timers are
// the end of a lifetime, and the end of the wait for a master's verdict.
//
//   reason                         ledger    goes on when
//   awaits_pillar                  accepted  its group is fresh
//   awaits_master                  accepted  a verdict comes, or kVerdictPatience has passed
//   earlier_job                    accepted  no job that may wait is ahead of it in the Line
//   process_limit, memory_limit    accepted  a slot is free, in order of arrival
//   launching                      accepted  its process asks for leave to run
//   state_run                      accepted  its process, which waits for that run instead, ends
//   recording                      started   the ledger has that, synced: leave is given
//   running                        started   it reports, or its process ends
//   state_queue                    parked    Salt makes a new process, or its queue has lost it
//   sought                         started   the ledger names no process: Salt's files tell
//
// Each process of a job is an attempt with a name of its own. It does nothing without leave, and
// one that gets none leaves the word "unbegun" where a result would be. So a job goes back to
// waiting whatever dies before then, this daemon included.
//
// Invariants: leave is given only to the attempt that the ledger has as started, and not under a
// blackout. A job is lost only if its attempt may have had leave, its process is gone, and all that
// it left has been read. A job ends once. Probes take the same way, past the ledger and the limits.
// A job that may wait gets leave only in its turn, in its lifetime, and in the boot that accepted
// it. It gets none once it is recalled, and a recall does nothing to a job that has had leave.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/jobs/job.h"
#include "agent/jobs/line.h"
#include "agent/jobs/native/plan.h"
#include "agent/jobs/process_id.h"
#include "agent/jobs/reason.h"
#include "base/backoff.h"

namespace holdfast::jobs {

struct Limits {
  size_t max_processes = 1000;
  size_t max_python_processes = 1000;
  size_t max_waiting = 10'000;
  size_t max_waiting_bytes = size_t{64} << 20U;
};

// The ledger keeps this for a job that has been started. One written by release 0.1 has no name.
struct Attempt {
  std::string name;
  Route route = Route::kCommand;
  std::optional<ProcessId> process;

  [[nodiscard]] Value to_value() const;
  [[nodiscard]] static Attempt from_value(const Value& value);
};

// What a job's process has left.
struct Report {
  enum class Kind : uint8_t {
    kResult,    // Or, with no load, that it returns nothing on purpose.
    kParked,    // Salt has put it aside.
    kUnbegun,   // It got no leave.
    kYields,    // It asks for none, and lives on for a while or until another's state run ends.
    kUnusable,  // It is damaged or past the limits; see `problem`.
    kNewer,     // A newer release wrote it.
  };
  Kind kind = Kind::kResult;
  std::string file;        // Its uid; empty if it never was one.
  std::optional<Key> key;  // None for a job that no master published.
  std::string attempt;
  std::string master;
  Return result;
  JobReason reason = JobReason::kFinished;  // Of a result: another if the job was cut short.
  std::string problem;
  Value for_log;  // What a native command's runner has seen and the result does not tell.
};

struct Action {
  enum class Kind : uint8_t {
    kWait,           // Say why. If `sync`, its entry in the ledger must now outlast the power.
    kAskMaster,      // For a verdict on the job.
    kLaunch,         // Make the attempt's process, which asks for leave, or say why not.
    kWatch,          // Say when the attempt's process has ended and what it left has been read.
    kSeek,           // In a while, say what Salt's files know of the job.
    kRecordStart,    // Synced; say when it is.
    kRecordWaiting,  // Synced.
    kRecordParked,   // Synced.
    kAnnounce,       // The job begins.
    kGiveLeave,
    kLetGo,     // The attempt is over, and gets no leave if it has had none.
    kEnd,       // End it in the ledger and send `result`. `job` is null if it is none of ours.
    kHandBack,  // End it in the ledger as deferred or expired, and say so with `problem`.
    kDropFile,  // Once all that was recorded before is synced.
  };
  Kind kind = Kind::kWait;
  JobPtr job;
  Attempt attempt;
  JobReason reason = JobReason::kFinished;
  bool sync = false;
  Report report;  // Of kEnd, kHandBack and kDropFile.
};

class Lifecycle {
 public:
  // A job whose processes keep dying before they have leave is given up after this many.
  static constexpr int kMostLaunches = 5;
  // A master may have lost its extension, or the job, and must not hold that job up for good.
  static constexpr Duration kVerdictPatience = 30s;
  // Recalls that are kept for jobs which are still on their way here.
  static constexpr size_t kRememberedRecalls = 256;

  // Both without effects, and as of now.
  using Planner = std::function<Plan(const Job&)>;
  using Uptime = std::function<Duration()>;
  enum class Answer : uint8_t {
    kSoon,   // By kGiveLeave or kLetGo.
    kLater,  // Not to this process. The job is still to run.
    kNever,
  };
  struct Entry {
    JobPtr job;
    JobReason reason = JobReason::kAwaitsPillar;
    Attempt attempt;
    uint64_t order = 0;
    int failed_launches = 0;
    bool announced = false;
    bool synced = false;
    Duration doubted_until{};  // As an uptime. Its master may have cancelled it during a gap.

    // 0 unless it runs in a process of its own.
    [[nodiscard]] pid_t pid() const;
    [[nodiscard]] bool is_yet_to_begin() const;
  };

  Lifecycle(Limits limits, Planner planner, std::string boot, Uptime uptime, uint64_t seed);

  // What an earlier daemon left unfinished, oldest first. This comes before any job but probes.
  void handle_recovered(std::vector<spool::UnfinishedJob> jobs);
  // The ledger has taken it as new, perhaps unsynced; or it is a probe.
  void handle_accepted(JobPtr job);
  // A plan or a limit may have changed, or next_expiry() has come.
  void handle_changed();
  void set_limits(const Limits& limits) { limits_ = limits; }

  // In lifecycle_verdicts.cpp. Both concern only jobs that may wait, and have no leave yet.
  void handle_connected(const std::string& group);
  void handle_verdict(const std::string& jid, bool may_start);

  // About an attempt. One that is not the job's current one is ignored.
  // `may_pass`: another attempt may fare better.
  void handle_launch_failed(const Key& key, const std::string& attempt, const std::string& why,
                            bool may_pass);
  [[nodiscard]] Answer handle_asked(const Key& key, const std::string& attempt, ProcessId process);
  void handle_start_recorded(const Key& key, const std::string& attempt);
  // `reason` is one of a lost job, and `how` the same in words.
  void handle_exited(const Key& key, const std::string& attempt, JobReason reason,
                     std::string_view how);
  void handle_sought(const Key& key, const std::optional<ProcessId>& process, bool in_state_queue);
  void handle_report(Report report);

  // Ends the jobs before `by` that have no leave yet: with this jid, or all if it is empty. Gives
  // their jids.
  std::vector<std::string> cancel(std::string_view jid, const Key& by);
  // Hands jobs that have no leave yet back to the ledger. Nothing but poll_action() may follow.
  void handle_stop();

  [[nodiscard]] std::optional<Action> poll_action();
  // As an uptime.
  [[nodiscard]] std::optional<Duration> next_expiry() const;
  [[nodiscard]] const std::map<Key, Entry>& entries() const { return entries_; }

 private:
  [[nodiscard]] Entry* find(const Key& key);
  [[nodiscard]] Entry* find(const Key& key, const std::string& attempt);
  void recover(spool::UnfinishedJob job);
  void schedule(Entry& entry, bool is_new = false);
  [[nodiscard]] std::optional<JobReason> lacks_slot(const Entry& entry, Route route) const;
  void wait(Entry& entry, JobReason reason, bool is_new);
  void advance();
  [[nodiscard]] Entry* next_to_schedule();
  [[nodiscard]] bool is_of_another_boot(const Job& job) const;
  [[nodiscard]] bool has_expired(const Job& job) const;
  void doubt(Entry& entry);
  [[nodiscard]] bool is_doubted(const Entry& entry) const;
  [[nodiscard]] bool is_recalled(const Job& job) const;
  void give_leave(Entry& entry);
  void announce(Entry& entry);
  void take_back(Entry& entry);
  void launch_failed(Entry& entry, const std::string& why, bool may_pass);
  void end_unrun(Entry& entry, JobReason reason, std::string_view detail = {});
  void hand_back(Entry& entry, JobReason reason, std::string_view why = {});
  void end_lost(Entry& entry, JobReason reason, std::string_view how);
  void end(Entry& entry, JobReason reason, Report report);
  // Keeps the counts and the queues in step with the entry's reason.
  void enter(Entry& entry, JobReason reason);
  void count(const Entry& entry, bool in);
  void act(Action::Kind kind, const Entry& entry);

  Limits limits_;
  Planner planner_;
  std::string boot_;
  Uptime uptime_;
  Random random_;
  std::deque<Action> actions_;
  std::map<Key, Entry> entries_;
  bool recovered_ = false;
  bool has_connected_ = false;
  std::vector<std::string> recalled_;  // Jids, oldest first.
  uint64_t last_order_ = 0;

  std::map<JobReason, std::map<uint64_t, Key>> queues_;  // Of those that wait, by order.
  Line line_;
  size_t waiting_ = 0;
  size_t waiting_bytes_ = 0;
  size_t processes_ = 0;
  size_t python_processes_ = 0;
};

}  // namespace holdfast::jobs
