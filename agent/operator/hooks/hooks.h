// Executable hooks: on each connect and disconnect, the programs in a directory, one at a time and
// in the order of the events. docs/reference/events.md is their contract.
#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "agent/api/masters.h"
#include "agent/operator/hooks/hook_run.h"
#include "base/io/loop.h"
#include "base/io/mailbox.h"

namespace holdfast::hooks {

inline constexpr size_t kMaxWaitingHookEvents = 64;

struct HookOptions {
  std::string directory;  // absolute; holds on_connect and on_disconnect
  std::string minion_id;
  Duration timeout = 30s;
};

class Hooks {
 public:
  Hooks(io::Loop& loop, api::Masters& masters, HookOptions options);
  Hooks(const Hooks&) = delete;
  Hooks& operator=(const Hooks&) = delete;

  // From the next hook on.
  void reconfigure(HookOptions options) { options_ = std::move(options); }
  [[nodiscard]] bool idle() const {
    return waiting_.empty() && !next_.running() && !running_ && !listing_;
  }
  // Kills the hook that is running, and forgets those that wait.
  void abandon();
  // The `hooks` object of the status.
  [[nodiscard]] Value status() const;

 private:
  struct Event {
    std::string name;
    std::string master;
    std::vector<std::string> variables;
  };

  struct Hook {
    std::string path;
    Result<> ours;
  };

  void enqueue(Event event);
  void drop_oldest_pair();
  void run_next();
  void begin(Event event);
  void note_failure(const std::string& message);

  io::Loop& loop_;
  HookOptions options_;
  std::deque<Event> waiting_;
  std::vector<std::string> environment_;
  bool listing_ = false;
  std::deque<Hook> hooks_;  // still to run for the current event
  std::unique_ptr<HookRun> running_;
  // Ended, but a closed pipe would kill what they have left in the background.
  std::list<std::unique_ptr<HookRun>> lingering_;
  uint64_t runs_ = 0;
  uint64_t failures_ = 0;
  uint64_t dropped_ = 0;
  std::string last_failure_;
  io::Mailbox mailbox_;
  io::Timer next_;
  api::Handle on_connect_;
  api::Handle on_disconnect_;
};

}  // namespace holdfast::hooks
