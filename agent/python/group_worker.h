// The server of one group of masters. It carries out that group's refreshes, and hands what they
// bring to the group's minion::State, which decides.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "agent/api/masters.h"
#include "agent/minion/groups.h"
#include "agent/python/server.h"
#include "base/io/file_watch.h"

namespace holdfast::python {

class GroupWorker {
 public:
  struct Callbacks {
    std::function<Result<>()> before_start;
    std::function<void(const protocol::Bus&)> on_bus;
    // Never while a refresh is under way. What the state has taken is not in it.
    std::function<void(const protocol::Snapshot&)> on_snapshot;
  };

  GroupWorker(io::Loop& loop, api::Masters& masters, minion::Groups& groups, const Options& options,
              Callbacks callbacks);
  GroupWorker(const GroupWorker&) = delete;
  GroupWorker& operator=(const GroupWorker&) = delete;

  void set_group(api::GroupNames group, bool first);
  [[nodiscard]] const std::string& name() const { return group_.name; }
  // The one that is connected, or was last.
  [[nodiscard]] std::string master() const {
    return describe_master().value_or(protocol::Master()).name;
  }

  // For the state's two tasks.
  void refresh();
  void pillar_changed();
  void reload();

  // For a job or a match.
  void request(protocol::Request request, Server::OnDone on_done);
  // An event from the local bus. `refreshes` if it can change what native functions answer.
  void pass_event(const std::string& tag, const Value& data, bool refreshes,
                  std::function<void()> on_handled);

  [[nodiscard]] Server& server() { return server_; }
  [[nodiscard]] WorkerStatus status() const;

 private:
  void send_refresh(protocol::Request request, Server::OnDone on_done);
  [[nodiscard]] minion::Refresh outcome_of(const Result<protocol::Done>& answer) const;
  void take_snapshot(protocol::Snapshot snapshot);
  void pass_snapshot_on();
  [[nodiscard]] Result<> prepare(protocol::Start& start);
  [[nodiscard]] std::optional<protocol::Master> describe_master() const;
  [[nodiscard]] const minion::State& state() const { return minion_[group_.name]; }

  api::Masters& masters_;
  minion::Groups& minion_;
  Callbacks callbacks_;
  api::GroupNames group_;
  bool first_ = false;
  std::optional<protocol::Master> master_as_told_;
  std::optional<protocol::Snapshot> held_;
  io::DirectoryWatch parked_jobs_;
  Server server_;
};

}  // namespace holdfast::python
