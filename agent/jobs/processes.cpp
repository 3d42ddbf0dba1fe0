#include "agent/jobs/processes.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <limits>
#include <map>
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

std::optional<ProcessId> ProcessId::of(pid_t pid) {
  const ProcessStat stat = process_stat(pid);
  if (!stat.alive) return std::nullopt;
  return ProcessId{pid, stat.start_ticks, this_boot()};
}

std::optional<ProcessId> ProcessId::from_value(const Value& value) {
  const int64_t pid = value["pid"].as_int().value_or(0);
  if (pid <= 0 || pid > std::numeric_limits<pid_t>::max()) return std::nullopt;
  return ProcessId{static_cast<pid_t>(pid), value["start_ticks"].as_int().value_or(0),
                   std::string(value["boot_id"].text())};
}

Value ProcessId::to_value() const {
  return Value::map({{"pid", pid}, {"start_ticks", start_ticks}, {"boot_id", boot}});
}

bool ProcessId::is_of_this_boot() const { return boot == this_boot(); }

ExitWatch::ExitWatch(io::Loop& loop, ProcessId process, std::function<void()> on_exit)
    : process_(std::move(process)),
      on_exit_(std::move(on_exit)),
      pidfd_(static_cast<int>(syscall(SYS_pidfd_open, process_.pid, 0))),
      timer_(loop, [this] { look(); }) {
  // Checked after the descriptor is open, which proves that it is for the right process.
  if (pidfd_ && process_.is_alive()) {
    poll_.emplace(loop, pidfd_.get(), [this](bool, bool) { report(); });
    poll_->watch(true, false);
  } else {
    timer_.start(Duration::zero());
  }
}

void ExitWatch::look() {
  if (process_.is_alive()) {
    timer_.start(kExitPollInterval);
  } else {
    report();
  }
}

void ExitWatch::report() {
  poll_.reset();
  std::exchange(on_exit_, nullptr)();
}

Result<> signal_tree(pid_t root, int signal) {
  std::multimap<pid_t, pid_t> children;
  for (const std::string& name : list_directory("/proc").value_or(std::vector<std::string>())) {
    if (const auto pid = parse_integer(name)) children.emplace(process_stat(*pid).parent, *pid);
  }
  if (kill(root, signal) != 0) return fail_errno("cannot signal process ", root);
  std::vector<pid_t> parents{root};
  while (!parents.empty()) {
    const pid_t parent = parents.back();
    parents.pop_back();
    while (const auto child = children.extract(parent)) {
      // A job may have started this very daemon.
      if (child.mapped() == getpid()) continue;
      kill(child.mapped(), signal);
      parents.push_back(child.mapped());
    }
  }
  return {};
}

}  // namespace holdfast::jobs
