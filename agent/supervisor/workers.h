// All that the job layer sees of Salt's Python: a server for each group of masters, started on
// demand, with the local event bus and the socket through which jobs reach masters.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "agent/api/masters.h"
#include "agent/ipc/event_bus.h"
#include "agent/ipc/job_requests.h"
#include "agent/supervisor/group_worker.h"
#include "agent/supervisor/python_process.h"
#include "agent/supervisor/types.h"

namespace holdfast::supervisor {

using Outgoing = ipc::OutgoingEvent;

// Only on_refresh_begun comes from inside a call.
class Workers {
 public:
  // Updates of the mine that may wait for a master. Past that, the oldest is dropped.
  static constexpr size_t kMaxMineUpdates = 256;

  struct Callbacks {
    // What native functions answer may be about to change. Ends in one of the next two.
    std::function<void(const std::string& group)> on_refresh_begun;
    std::function<void(const std::string& group, const Snapshot&)> on_snapshot;
    // The refresh failed, or gave no pillar. It is tried again by itself.
    std::function<void(const std::string& group, const std::string& reason)> on_failure;
    // A parked job runs again.
    std::function<void(const std::string& key, pid_t pid)> on_resumed;
    // What would have been in a result file, had the disk taken it.
    std::function<void(const std::string& uid, Value content)> on_result;
    std::function<void(Outgoing)> on_event;
  };

  Workers(io::Loop& loop, api::Masters& masters, Options options, Callbacks callbacks);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  // Collects grains and opens the bus, without waiting for a master.
  void start();
  // Call after the masters have been reconfigured. A healthy worker is replaced only if the options
  // or the groups have changed.
  void reconfigure(Options options);

  // Refreshes on a group's first connection and on a switch of master. True if a refresh is now
  // under way.
  bool connected(const std::string& master);
  void disconnected(const std::string& master);
  void refresh(const std::string& group);

  void run(Job job, std::function<void(Result<pid_t>)> on_started);
  // For a shutdown: the keys of jobs that no server has seen. Their callbacks never come.
  [[nodiscard]] std::vector<std::string> withdraw_unsent();
  // Whether a job's target includes this minion.
  void match(const std::string& group, Value load, std::function<void(Result<bool>)> on_answer);

  // Starts another role of the worker from the first group's snapshot.
  [[nodiscard]] Result<std::unique_ptr<PythonProcess>> start_python(
      const std::string& role, PythonProcess::Callbacks callbacks);
  // What such a process would be told first, if it started now.
  [[nodiscard]] Result<Value> first_message();

  [[nodiscard]] bool is_first(const std::string& group) const {
    return !workers_.empty() && workers_.front()->name() == group;
  }
  [[nodiscard]] std::vector<WorkerStatus> status() const;

 private:
  void follow_groups();
  [[nodiscard]] std::unique_ptr<GroupWorker> make_worker(const std::string& group);
  [[nodiscard]] GroupWorker* worker_of_group(const std::string& group) const;
  [[nodiscard]] GroupWorker* worker_of_master(const std::string& master) const;
  void ask(const std::string& group, Value message, Server::OnDone on_done);
  void take_snapshot(const std::string& group, const Snapshot& snapshot);
  void open_bus(const Value& description);
  void route_event(const std::string& tag, Value data);
  void refresh_each_group(const std::string& tag, const Value& data);
  void update_mine(Value load);

  io::Loop& loop_;
  api::Masters& masters_;
  Options options_;
  Callbacks callbacks_;
  ipc::EventBus bus_;
  std::string bus_problem_;
  ipc::JobRequests requests_;
  std::vector<api::GroupNames> groups_;  // As last followed.
  std::vector<std::unique_ptr<GroupWorker>> workers_;
  std::list<std::optional<ipc::PatientRequest>> mine_updates_;
  bool started_up_ = false;
  std::vector<Server::OnDone> groupless_;
  io::Timer groupless_timer_;
  io::Timer new_key_timer_;
};

}  // namespace holdfast::supervisor
