// Drives a State for each group of masters: its timer, its requests for pillar, and its file.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "agent/api/masters.h"
#include "agent/minion/profile_store.h"
#include "agent/minion/state.h"
#include "base/io/loop.h"

namespace holdfast::minion {

struct Options {
  std::string id;
  std::string state_dir;
  Value salt;               // Salt's options as the files set them.
  Value basic_grains;       // See basic_grains.h.
  Value configured_grains;  // From the `grains` file and the config.
  // How long jobs wait for Python to bring grains and pillar.
  Duration refresh_timeout = 60s;
};

// What a group's state asks of Salt's Python: Action::kRefresh or Action::kTellPython.
struct PythonTask {
  std::string group;
  Action action = Action::kRefresh;
};

class Groups {
 public:
  Groups(io::Loop& loop, api::Masters& masters, Options options);
  Groups(const Groups&) = delete;
  Groups& operator=(const Groups&) = delete;

  // The id and the state directory stay as they were.
  void reconfigure(Options options);

  [[nodiscard]] const State& operator[](const std::string& group) { return find(group).state; }
  // Gives the group's state an input, and carries out what follows from it.
  void tell(const std::string& group, const std::function<void(State&, MonoTime now)>& input);
  // On the turn after any input: jobs that wait may be able to go on.
  api::Handle on_change(std::function<void()> callback);

  // From inside tell(), which the callback must not call.
  api::Handle on_python_task(api::Hook<PythonTask>::Callback callback) {
    return python_tasks_.subscribe(std::move(callback));
  }

  // Of the first group.
  [[nodiscard]] Value grains();
  // The `groups` list under `jobs` in `holdfast status --json`.
  [[nodiscard]] Value status() const;

 private:
  struct Group {
    State state;
    io::Timer timer;
    api::Handle pillar_request;
    std::string logged_problem;
    bool logged_without_python = false;
  };

  [[nodiscard]] Group& find(const std::string& name);
  void carry_out(const std::string& name, Group& group, Action action);
  void set_own_grains(State& state) const;
  static void log_changes(Group& group);

  io::Loop& loop_;
  api::Masters& masters_;
  Options options_;
  ProfileStore store_;
  std::map<std::string, Group> groups_;
  api::Hook<bool> changed_;
  api::Hook<PythonTask> python_tasks_;
  io::Timer announce_change_;
};

}  // namespace holdfast::minion
