// What surrounds the real Lifecycle and the real minion::State in the simulation.
//
//   master --jobs, pillar--> Daemon ---> ledger        the Machine's: they outlast the daemon, and
//                             |  |                     the ledger outlasts the power as far as it
//                         Worker |                     was synced
//                             v  v
//                          processes --> result files, Salt's state queue
//
// The promises are checked from what the machine and the master see, never from the cores' state.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/jobs/lifecycle.h"
#include "agent/jobs/simulator/run.h"
#include "agent/minion/state.h"

namespace holdfast::jobs::simulator {

class Daemon;
using Step = std::function<void()>;

// What has truly happened to a job.
struct History {
  JobPtr job;
  int launches = 0;
  int runs = 0;
  bool promised = false;       // The ledger has had it, synced.
  bool was_parked = false;     // Salt starts it again when it sees fit, whatever the limits.
  bool left_result = false;    // In a file.
  bool may_be_lost = false;    // A process that may have had leave was killed.
  bool killed = false;         // A kill_job that came after it has begun while it waited.
  bool past_promises = false;  // A daemon ended while the disk took no writes.
  std::optional<JobReason> reported;

  // Of a job that may wait.
  MonoTime published{};
  std::optional<MonoTime> deadline;
  bool on_master = false;    // It waits there, and is sent again and again.
  bool written_off = false;  // The ledger says that it may have run.
};

struct Process {
  Key key;
  std::string attempt;
  bool python = false;
  bool resumes = false;  // From Salt's state queue.
  bool alive = true;
  bool killed = false;
  bool answered = false;  // Its wait for leave is over.
  bool asked = false;
  bool excused = false;  // Nobody can know any more that it had no leave.
  bool working = false;
};

struct Row {
  spool::JobState state = spool::JobState::kAccepted;
  Attempt attempt;
  uint64_t order = 0;
  Value terms;
  bool provisional = false;  // It has ended, and may yet be replaced.
};
using Ledger = std::map<Key, Row>;

class Machine {
 public:
  Machine(uint64_t seed, bool tracing);
  ~Machine();
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  // Time. A delay is mostly short, so that steps of different parts interleave in every order.
  void after(Duration delay, Step step);
  void soon(Step step);
  bool take_step();
  template <typename... Parts>
  void note(const Parts&... parts) {
    if (tracing_) outcome.trace += cat(to_seconds(now.time_since_epoch()), ' ', parts..., '\n');
  }
  void require(bool holds, std::string_view promise, const Key& key = {});

  // The daemon's life.
  void start_daemon();
  void end_daemon(bool cleanly);
  void cut_power();

  // Processes.
  pid_t fork(Process process);
  void ask_for_leave(pid_t pid);
  void yield(pid_t pid);
  void give_leave(pid_t pid);
  void withhold_leave(pid_t pid);
  void refuse(pid_t pid, bool for_good);
  void kill(pid_t pid);
  void begin(const Key& key);

  // The master.
  [[nodiscard]] Value compile_pillar() const;
  void report(const Key& key, JobReason reason);
  void keep_waiting(const Key& key);
  void take_back(const Key& key, JobReason reason);

  [[nodiscard]] Duration uptime() const { return now - booted_; }

  Random random;
  MonoTime now{};
  Outcome outcome;
  Limits limits;
  double share_that_may_wait = 0;
  bool healing = false;
  MonoTime healed_at{};
  bool python_missing = false;
  bool disk_full = false;
  bool disk_has_failed = false;
  bool files_unreadable = false;

  int pillar_serial = 0;
  bool blackout = false;
  bool pillar_broken = false;

  std::map<Key, History> histories;
  std::map<pid_t, Process> processes;
  std::map<std::string, Report> files;
  std::set<Key> state_queue;
  Ledger ledger;
  Ledger synced_ledger;
  std::set<Key> missed;      // Begun in memory alone.
  bool lists_missed = true;  // Else the next daemon learns only that there are some.
  std::optional<Value> stored_profile;
  std::string boot = "0";
  std::unique_ptr<Daemon> daemon;

 private:
  // Only while the process lives.
  void soon_in(pid_t pid, Step step);
  void work(pid_t pid);
  void leave_word(pid_t pid, Report::Kind kind);
  void exit(pid_t pid);

  void send_again(const Key& key);

  bool tracing_;
  MonoTime booted_{};
  bool off_ = false;
  std::multimap<MonoTime, Step> steps_;
  pid_t last_pid_ = 1;
  int last_file_ = 0;
};

// The glue of Executor, Groups and the worker, around the real cores.
class Daemon {
 public:
  explicit Daemon(Machine& machine);

  void publish(const JobPtr& published, bool again);
  void connect(const std::string& master);
  void disconnect();
  void refresh_from_bus();
  void reload();
  void kill_worker();
  void asked(pid_t pid);
  void exited(pid_t pid);
  void take_report(Report report);
  void read_files();
  void stop();
  // Before its end.
  void check_what_is_kept() const;
  // When all has healed and come to rest.
  void check_rest();

  // What the ledger's disk has not taken.
  [[nodiscard]] std::set<Key> unsaved() const;
  [[nodiscard]] bool is_at_rest() const;
  [[nodiscard]] bool knows_of_blackout() const { return newest_whole_.second; }

 private:
  struct Write {
    bool sync = false;
    std::function<void(Ledger&)> change;
    std::function<void(bool durable)> done;
  };
  struct Request {
    enum class Kind : uint8_t { kRefresh, kPillar, kRun } kind = Kind::kRefresh;
    Key key;
    std::string attempt;
  };

  // Only while this daemon lives.
  void soon(Step step);
  void after(Duration delay, Step step);
  void recover();
  void drain();
  void carry_out(Action action);
  void launch(const Action& action);
  void give_leave(const Action& action);
  void end(const Action& action);
  void hand_back(const Action& action);
  void check_turn(const Key& key);
  void take_new(const JobPtr& job, bool again, bool durable);
  void seek(const Key& key);
  void when_read(Step then);
  void write(Write write);
  void commit(bool call_back);
  void set_row(const Key& key, spool::JobState state, const Attempt& attempt, Step done = {});
  void release(const std::string& file, bool durable);

  // In worker.cpp.
  void drain_state();
  void fetch_pillar();
  void saw_pillar(const Value& pillar);
  void ask_worker(Request request);
  void in_worker(Step step);
  void serve_next();
  void serve_refresh();
  void fail_requests(bool may_pass);
  void resume_parked();

  Machine& machine_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  minion::State state_;
  Lifecycle lifecycle_;
  bool draining_ = false;
  bool recovered_ = false;
  std::optional<Ledger> memory_;  // While the disk takes no writes.
  std::deque<Write> writes_;
  std::map<Key, pid_t> at_gate_;
  std::map<pid_t, std::pair<Key, std::string>> watched_;
  std::set<Key> sought_;
  std::set<Key> unbegun_;   // Of the jobs that may wait.
  std::set<Key> deferred_;  // Since a job last came again.
  std::set<Key> early_;     // They came while one of those was on its way back to the master.
  std::optional<Duration> expiry_;
  std::set<std::string> taken_;
  std::vector<std::string> awaiting_disk_;

  std::string master_;
  MonoTime timer_ = kNever;
  int fetch_ = 0;
  int store_ = 0;
  bool has_seen_pillar_ = false;
  std::pair<int64_t, bool> newest_whole_{-1, false};  // Its serial, and whether it is a blackout.
  int worker_ = 0;
  std::deque<Request> requests_;
  std::optional<Value> workers_pillar_;  // While one runs.
};

}  // namespace holdfast::jobs::simulator
