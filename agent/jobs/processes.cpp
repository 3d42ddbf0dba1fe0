#include "agent/jobs/processes.h"

#include <unistd.h>

#include "agent/jobs/procfs.h"
#include "base/clock.h"
#include "base/process_stat.h"
#include "base/system_calls.h"

namespace holdfast::jobs {
namespace {

// Only where there is no pidfd, as before Linux 5.3.
constexpr Duration kExitPollInterval = 1s;
// A process of many gigabytes takes seconds to die.
constexpr Duration kOomSampleInterval = 5s;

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

Duration age_of(const ProcessId& process) {
  return time_since_boot() - from_seconds(seconds_of_ticks(process.start_ticks));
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

OomWatch::OomWatch(io::Loop& loop, std::function<bool()> is_needed)
    : is_needed_(std::move(is_needed)), timer_(loop, [this] { sample(); }) {}

int64_t OomWatch::start() {
  if (!earlier_) {
    earlier_ = latest_ = count_oom_kills();
    timer_.start(kOomSampleInterval);
  }
  return latest_;
}

void OomWatch::sample() {
  if (!is_needed_()) return earlier_.reset();
  earlier_ = std::exchange(latest_, count_oom_kills());
  timer_.start(kOomSampleInterval);
}

bool OomWatch::has_struck() const { return earlier_ && count_oom_kills() > *earlier_; }

}  // namespace holdfast::jobs
