// Processes that need not be our children: a job's may have been started by an earlier daemon.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/file.h"
#include "base/io/loop.h"
#include "base/io/watchers.h"
#include "base/result.h"
#include "base/value.h"

namespace holdfast::jobs {

// A pid is used again; together with its start time and the boot it names one process for ever.
struct ProcessId {
  pid_t pid = 0;
  int64_t start_ticks = 0;
  std::string boot;

  // Nothing if no such process lives.
  [[nodiscard]] static std::optional<ProcessId> of(pid_t pid);
  [[nodiscard]] static std::optional<ProcessId> from_value(const Value& value);
  [[nodiscard]] Value to_value() const;

  [[nodiscard]] bool is_of_this_boot() const;
  [[nodiscard]] bool is_alive() const { return of(pid) == *this; }
  bool operator==(const ProcessId&) const = default;
};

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

// Signals the process and then all its descendants, parents first, so that none of them sees its
// child die and goes on to its next step.
[[nodiscard]] Result<> signal_tree(pid_t root, int signal);

}  // namespace holdfast::jobs
