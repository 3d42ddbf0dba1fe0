// Processes that need not be our children: a job's may have been started by an earlier daemon.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>

#include "agent/jobs/process_id.h"
#include "base/file.h"
#include "base/io/loop.h"
#include "base/io/watchers.h"
#include "base/result.h"

namespace holdfast::jobs {

// One that has ended already gets an identity that no process has.
[[nodiscard]] ProcessId identify(pid_t pid);
[[nodiscard]] bool is_alive(const ProcessId& process);
[[nodiscard]] bool is_of_this_boot(const ProcessId& process);

// Calls back once when the process has ended, also if it had already.
class ExitWatch {
 public:
  ExitWatch(io::Loop& loop, ProcessId process, std::function<void()> on_exit);
  ExitWatch(const ExitWatch&) = delete;
  ExitWatch& operator=(const ExitWatch&) = delete;

 private:
  void look();
  void report();

  ProcessId process_;
  std::function<void()> on_exit_;
  UniqueFd pidfd_;
  std::optional<io::Poll> poll_;
  io::Timer timer_;
};

// Who is whose child, read from /proc once.
class ProcessTree {
 public:
  ProcessTree();

  // Signals the process and then all its descendants, parents first, so that none of them sees its
  // child die and goes on to its next step.
  [[nodiscard]] Result<> signal(pid_t root, int signal);

 private:
  std::multimap<pid_t, pid_t> children_;
};

}  // namespace holdfast::jobs
