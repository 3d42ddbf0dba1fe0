#include "agent/jobs/processes.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <vector>

#include "base/clock.h"
#include "base/process_stat.h"

namespace holdfast::jobs {
namespace {

// Only where there is no pidfd, as before Linux 5.3.
constexpr Duration kExitPollInterval = 1s;

const std::string& this_boot() {
  static const std::string id = boot_id();
  return id;
}

}  // namespace

ProcessId identify(pid_t pid) {
  const ProcessStat stat = process_stat(pid);
  return {pid, stat.alive ? stat.start_ticks : -1, this_boot()};
}

bool is_alive(const ProcessId& process) {
  return process.start_ticks >= 0 && identify(process.pid) == process;
}

bool is_of_this_boot(const ProcessId& process) { return process.boot == this_boot(); }

ExitWatch::ExitWatch(io::Loop& loop, ProcessId process, std::function<void()> on_exit)
    : process_(std::move(process)),
      on_exit_(std::move(on_exit)),
      pidfd_(static_cast<int>(syscall(SYS_pidfd_open, process_.pid, 0))),
      timer_(loop, [this] { look(); }) {
  // Checked after the descriptor is open, which proves that it is for the right process.
  if (pidfd_ && is_alive(process_)) {
    poll_.emplace(loop, pidfd_.get(), [this](bool, bool) { report(); });
    poll_->watch(true, false);
  } else {
    timer_.start(Duration::zero());
  }
}

void ExitWatch::look() {
  if (is_alive(process_)) {
    timer_.start(kExitPollInterval);
  } else {
    report();
  }
}

void ExitWatch::report() {
  poll_.reset();
  std::exchange(on_exit_, nullptr)();
}

ProcessTree::ProcessTree() {
  for (const std::string& name : list_directory("/proc").value_or(std::vector<std::string>())) {
    if (const auto pid = parse_integer(name)) children_.emplace(process_stat(*pid).parent, *pid);
  }
}

Result<> ProcessTree::signal(pid_t root, int signal) {
  if (kill(root, signal) != 0) return fail_errno("cannot signal process ", root);
  std::vector<pid_t> parents{root};
  while (!parents.empty()) {
    const pid_t parent = parents.back();
    parents.pop_back();
    while (const auto child = children_.extract(parent)) {
      // A job may have started this very daemon.
      if (child.mapped() == getpid()) continue;
      kill(child.mapped(), signal);
      parents.push_back(child.mapped());
    }
  }
  return {};
}

}  // namespace holdfast::jobs
