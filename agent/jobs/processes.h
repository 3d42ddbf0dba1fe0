// Processes that need not be our children: a job's may have been started by an earlier daemon.
#pragma once

#include <sys/types.h>

#include <functional>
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
[[nodiscard]] Duration age_of(const ProcessId& process);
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

// Keeps the kernel's count of out-of-memory kills fresh while jobs run. The kernel tells nobody but
// a parent how a process died, so that count is the evidence.
class OomWatch {
 public:
  OomWatch(io::Loop& loop, std::function<bool()> is_needed);

  // Gives the count as of a moment ago.
  int64_t start();
  // In the last few seconds.
  [[nodiscard]] bool has_struck() const;

 private:
  void sample();

  std::function<bool()> is_needed_;
  std::optional<int64_t> earlier_;  // None while it rests.
  int64_t latest_ = 0;
  io::Timer timer_;
};

}  // namespace holdfast::jobs
