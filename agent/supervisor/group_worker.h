// Salt as one group of masters sees it: decides when grains and pillar are refreshed, and when a
// snapshot is settled enough to be passed on.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "agent/api/masters.h"
#include "agent/supervisor/server.h"
#include "base/io/file_watch.h"

namespace holdfast::supervisor {

class GroupWorker {
 public:
  struct Callbacks {
    std::function<Result<>()> before_start;
    std::function<void(const Value& bus_address)> on_bus;
    std::function<void()> on_refresh_begun;
    std::function<void(const Snapshot&)> on_snapshot;
    std::function<void(const std::string& reason)> on_failure;
    std::function<void(const std::string& key, pid_t pid)> on_resumed;
  };

  GroupWorker(io::Loop& loop, api::Masters& masters, const Options& options, Callbacks callbacks);
  GroupWorker(const GroupWorker&) = delete;
  GroupWorker& operator=(const GroupWorker&) = delete;

  void set_group(api::GroupNames group, bool first);
  [[nodiscard]] const std::string& name() const { return group_.name; }
  [[nodiscard]] const std::string& master() const { return master_; }

  // True if this began a refresh.
  bool connected(const std::string& master);
  void disconnected(const std::string& master);
  void refresh();
  void reload();

  // For a job or a match.
  void request(Value message, Server::OnDone on_done);
  // An event from the local bus. `refreshes` if it can change what native functions answer.
  void pass_event(const std::string& tag, const Value& data, bool refreshes,
                  std::function<void()> on_handled);

  [[nodiscard]] Server& server() { return server_; }
  [[nodiscard]] WorkerStatus status() const;

 private:
  void begin_refresh(Value message, Server::OnDone on_done);
  void end_refresh(const Result<Value>& answer);
  void refresh_if_owed();
  void take_snapshot(Snapshot snapshot);
  void pass_snapshot_on();
  [[nodiscard]] Result<> prepare(Value& start);
  [[nodiscard]] Value describe_master() const;

  api::Masters& masters_;
  const Options& options_;
  Callbacks callbacks_;
  api::GroupNames group_;
  bool first_ = false;
  std::string master_;  // The one that is connected, or was last.
  bool connected_ = false;
  Value master_as_told_;

  int refreshes_ = 0;        // Under way.
  bool pillar_owed_ = true;  // The current master has yet to give it.
  int pillar_requests_ = 0;  // Refreshes under way that would settle that.
  bool has_pillar_ = false;
  std::string pillar_problem_;
  std::optional<Snapshot> held_;

  Backoff backoff_;
  Random random_;
  io::Timer retry_;
  io::DirectoryWatch parked_jobs_;
  Server server_;
};

}  // namespace holdfast::supervisor
