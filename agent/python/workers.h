// All that the job layer sees of Salt's Python: a server for each group of masters, started on
// demand, with the local event bus and the socket through which jobs reach masters.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "agent/api/masters.h"
#include "agent/python/event_bus.h"
#include "agent/python/group_worker.h"
#include "agent/python/job_requests.h"
#include "agent/python/python_process.h"
#include "agent/python/types.h"

namespace holdfast::python {

// It does what minion::Groups asks of Python, and tells that what Python finds.
class Workers : public Python {
 public:
  // Updates of the mine that may wait for a master. Past that, the oldest is dropped.
  static constexpr size_t kMaxMineUpdates = 256;

  struct Callbacks {
    // Of the first group, when no refresh is under way.
    std::function<void(const protocol::Snapshot&)> on_snapshot;
    std::function<void(LeaveRequest)> on_leave;
    // What would have been in a result file, had the disk taken it.
    std::function<void(const std::string& uid, Value content)> on_result;
    std::function<void(OutgoingEvent)> on_event;
  };

  Workers(io::Loop& loop, api::Masters& masters, minion::Groups& groups, Options options,
          Callbacks callbacks);

  // Collects grains and opens the bus, without waiting for a master.
  void start();
  // Call after the masters have been reconfigured. A healthy worker is replaced only if the options
  // or the groups have changed.
  void reconfigure(Options options);

  // Tell these before the groups, which then ask for a refresh.
  void connected(const std::string& master);
  void disconnected(const std::string& master);

  void run(Job job, std::function<void(Result<pid_t>)> on_forked) override;
  void match(const std::string& group, Value load,
             std::function<void(Result<bool>)> on_answer) override;

  // Starts another role of the worker from the first group's snapshot.
  [[nodiscard]] Result<std::unique_ptr<PythonProcess>> start_python(
      const std::string& role, PythonProcess::Callbacks callbacks);
  // What such a process would be told first, if it started now.
  [[nodiscard]] Result<protocol::Start> first_message();

  [[nodiscard]] std::vector<WorkerStatus> status() const;

 private:
  void follow_groups();
  [[nodiscard]] std::unique_ptr<GroupWorker> make_worker(const std::string& group);
  [[nodiscard]] GroupWorker* worker_of_group(const std::string& group) const;
  void carry_out(const minion::PythonTask& task);
  [[nodiscard]] protocol::PillarVerdict judge_pillar(protocol::PillarOffer offer);
  void ask(const std::string& group, protocol::Request request, Server::OnDone on_done);
  void take_snapshot(const std::string& group, const protocol::Snapshot& snapshot);
  void open_bus(const protocol::Bus& bus);
  void route_event(const std::string& tag, Value data);
  void refresh_each_group(const std::string& tag, const Value& data);
  void update_mine(Value load);

  io::Loop& loop_;
  api::Masters& masters_;
  minion::Groups& minion_;
  Options options_;
  Callbacks callbacks_;
  EventBus bus_;
  std::string bus_problem_;
  JobRequests requests_;
  std::vector<api::GroupNames> groups_;  // As last followed.
  std::vector<std::unique_ptr<GroupWorker>> workers_;
  std::list<std::optional<masters::Request>> mine_updates_;
  bool started_up_ = false;
  std::vector<Server::OnDone> groupless_;
  io::Timer groupless_timer_;
  io::Timer new_key_timer_;
  api::Handle on_task_;
};

}  // namespace holdfast::python
