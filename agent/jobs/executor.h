// Takes a job from its place in the ledger to its result.
//
//   kHeld      its group is not fresh          ledger: accepted
//   kQueued    process_count_max is reached    ledger: accepted
//   kStarting  the ledger is being told        ledger: accepted or started
//   kRunning   it has or is getting a process  ledger: started
//   kParked    Salt has put it aside           ledger: parked
//
// Invariants: nothing runs before the ledger has it as started. A job is called lost only after its
// process has ended and the inbox has been read to the end. Probes take the same way, but past the
// ledger, the limit and the outbox.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "agent/jobs/command.h"
#include "agent/jobs/courier.h"
#include "agent/jobs/groups.h"
#include "agent/jobs/inbox.h"
#include "agent/jobs/plan.h"
#include "agent/jobs/processes.h"
#include "agent/jobs/python.h"
#include "agent/spool/spool.h"

namespace holdfast::jobs {

// What the parts of dispatch share. All of it outlives them.
struct Services {
  io::Loop& loop;
  api::Masters& masters;
  spool::Spool& spool;
  const Python& python;
  const Options& options;
  Groups& groups;
  Courier& courier;
};

class Executor {
 public:
  // How long a started job whose process was never recorded has to show itself.
  static constexpr Duration kSearchTime = 10s;

  // Takes up what an earlier daemon left unfinished.
  explicit Executor(const Services& services);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  // Runs the job if the ledger takes it as new. `on_admission` comes before anything of the job's.
  void submit(spool::Job job, std::function<void(const spool::Admission&)> on_admission);
  // `before` goes to the master ahead of the answer.
  void submit_probe(spool::Job job, std::deque<Courier::Message> before);
  // For when a group has become ready or the limit has changed.
  void advance();

  // `content` is as in a result file.
  void take_result(const std::string& uid, Value content);
  void resumed(const std::string& key, pid_t pid);
  // Hands jobs that have not begun back to the ledger, for the next daemon. Destroy this next.
  void stop();

  [[nodiscard]] Value status() const;

 private:
  enum class Phase : uint8_t { kHeld, kQueued, kStarting, kRunning, kParked };
  using Key = spool::JobKey;

  struct Run {
    Key key;
    spool::Destination origin;
    Value load;
    Phase phase = Phase::kHeld;
    bool probe = false;
    bool has_slot = false;
    std::deque<Courier::Message> before_answer;  // Of a probe.
    api::Handle hold;
    pid_t pid = 0;
    std::unique_ptr<Command> command;
    std::unique_ptr<ExitWatch> exit_watch;
    std::unique_ptr<io::Timer> search;
  };

  Run& add(Key key, spool::Destination origin, Value load);
  [[nodiscard]] Run* find(const Key& key);
  [[nodiscard]] bool has_free_slot() const { return slots_ < services_.options.max_processes; }
  void set_slot(Run& run, bool taken);
  [[nodiscard]] Plan plan(const spool::Destination& origin, const Value& load) const;

  void schedule(Run& run);
  void make_wait(Run& run, Phase phase);
  void launch(Run& run);
  void announce_start(Run& run);
  void launch_command(Run& run);
  void launch_python(Run& run);
  void answer_probe(Run& run, Value result);
  void end(Run& run, Value result, const std::string& uid = "", bool lost = false);
  [[nodiscard]] Value::List own_jobs(std::string_view jid) const;

  // In executor_processes.cpp.
  void recover(std::vector<spool::UnfinishedJob> jobs);
  void take_up(spool::UnfinishedJob job);
  void search_for(Run& run);
  bool follow_proc_file(Run& run);
  void follow(Run& run, pid_t pid);
  void watch(Run& run, const ProcessId& process);
  void command_ended(const Key& key, Command::End ending);
  void lose_unless_reported(const Key& key, std::string how);
  void park(Run& run);

  Services services_;
  std::map<Key, Run> runs_;
  std::deque<Key> held_;
  std::deque<Key> queued_;
  std::multiset<Key> starting_at_once_;  // Being accepted and started in one commit.
  size_t slots_ = 0;
  bool recovered_ = false;
  uint64_t finished_ = 0;
  uint64_t lost_ = 0;
  Inbox inbox_;
  io::Mailbox mailbox_;
};

}  // namespace holdfast::jobs
