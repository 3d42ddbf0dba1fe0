// Keeps the minion's engines and beacons running, each in a process of its own.
//
// One Python process, the host, has Salt loaded and forks them on request, so they share its
// memory. It also carries out stops, because it must do so by itself when the daemon is killed. All
// the deciding is here:
//
//   waiting -> starting -> running -> stopping -> waiting, or gone if no longer wanted
//                  \__________\_____> failed, until its backoff has passed or it is changed
//
// One restarts only when its own fingerprint or code changes, or when it is asked to.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "agent/python/added_engines.h"
#include "agent/python/python_process.h"
#include "agent/python/types.h"
#include "base/backoff.h"

namespace holdfast::python {

class Engines {
 public:
  static constexpr size_t kMaxChildren = 256;

  struct Options {
    std::string added_engines_file;
    Duration stop_timeout = 10s;
    // At the daemon's start, how long they wait for a master's pillar before they run without.
    Duration pillar_wait = 10s;
    BackoffOptions backoff{.first = 1s, .cap = 5min, .jitter = 0.25};
  };
  struct Python {
    std::function<Result<std::unique_ptr<PythonProcess>>(PythonProcess::Callbacks)> start_host;
    // What a process needs to build Salt's minion as it is now.
    std::function<Result<protocol::Start>()> start_message;
  };

  Engines(io::Loop& loop, Options options, Python python);
  Engines(const Engines&) = delete;
  Engines& operator=(const Engines&) = delete;

  void set_stop_timeout(Duration timeout);
  // Of the first group.
  void take_snapshot(const protocol::Snapshot& snapshot);

  // Serves "engines.list", "engines.definition", "engines.put" and "engines.restart".
  void control(std::string_view command, const Value& arguments,
               std::function<void(Result<Value>)> reply);
  // A map with the lists `engines` and `beacons`. Usage costs about a millisecond a process.
  [[nodiscard]] Value status(bool with_usage = false) const;

 private:
  enum class State : std::uint8_t { kWaiting, kStarting, kRunning, kStopping, kFailed };
  using Key = std::pair<std::string, std::string>;  // "engine" or "beacon", and its name.
  using Definition = protocol::Definition;
  struct Child {
    Definition definition;
    bool wanted = true;
    bool outdated = false;  // Its process runs an earlier definition, or earlier code.
    State state = State::kWaiting;
    MonoTime since;
    MonoTime retry_at;
    Backoff backoff;
    pid_t pid = 0;
    std::int64_t starts = 0;
    std::string last_failure;

    [[nodiscard]] bool has_process() const {
      return state != State::kWaiting && state != State::kFailed;
    }
    void enter(State next);
    void renew();
  };

  [[nodiscard]] std::map<Key, Definition> definitions() const;
  void follow_definitions();
  void reconcile();
  void start(const Key& key, Child& child);
  template <typename Order>
  void order(Order message);
  void receive(protocol::Alive /*answer*/);
  void receive(const protocol::ChildNews& news);
  void ended(const Key& key, Child& child, const std::string& how);
  void host_ended(const std::string& how);
  void put(const Value& arguments, std::function<void(Result<Value>)> reply);

  Options options_;
  Python python_;
  AddedEngines added_;
  protocol::Definitions config_engines_;
  protocol::Definitions pillar_engines_;
  protocol::Definitions beacons_;
  bool has_snapshot_ = false;
  bool may_start_ = false;
  std::map<Key, Child> children_;
  std::unique_ptr<PythonProcess> host_;
  size_t unanswered_orders_ = 0;
  Random random_;
  io::Timer pillar_wait_;
  io::Timer retry_;
};

}  // namespace holdfast::python
