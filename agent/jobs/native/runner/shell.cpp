#include "agent/jobs/native/runner/shell.h"

#include <fcntl.h>
#include <poll.h>
#include <pwd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <utility>

#include "agent/jobs/native/runner/order.h"
#include "agent/jobs/native/runner/output.h"
#include "agent/jobs/procfs.h"

namespace holdfast::jobs {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

// From SIGTERM to SIGKILL, and from then until a process that the kernel holds is given up.
// The worker's keeper.py has the same.
constexpr std::chrono::seconds kGrace(5);
constexpr milliseconds kLookInterval(50);
// A line of the daemon's log holds no more.
constexpr size_t kExcerptBytes = 8192;

bool enter_home() {
  const char* home = std::getenv("HOME");
  if (home == nullptr) {
    const passwd* user = getpwuid(getuid());
    if (user != nullptr) home = user->pw_dir;
  }
  return (home != nullptr && access(home, R_OK) == 0 && chdir(home) == 0) || chdir("/") == 0;
}

bool is_program(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         access(path.c_str(), X_OK) == 0;
}

// Follows the shell: takes its output, and reaps it and any orphan that is left to this process.
class Follower {
 public:
  Follower(const ShellOrder& order, ShellOutcome& outcome, int out_fd, int err_fd)
      : order_(order), outcome_(outcome) {
    sigset_t exits;
    sigemptyset(&exits);
    sigaddset(&exits, SIGCHLD);
    sigprocmask(SIG_BLOCK, &exits, nullptr);
    sources_ = {{{out_fd, POLLIN, 0}, {err_fd, POLLIN, 0}, {signalfd(-1, &exits, 0), POLLIN, 0}}};
    reap();
  }

  // Whether the shell and its output have ended by then.
  bool follow(Clock::time_point until) {
    while (!exited_ || sources_[0].fd >= 0 || sources_[1].fd >= 0) {
      if (!step(until)) return false;
    }
    return true;
  }

  // Gives how many processes could not be ended.
  size_t end_all() {
    std::set<pid_t> spared = ProcessTree().services_left_to(getpid());
    spared.erase(outcome_.pid);
    spared.insert(read_pid_file(order_.pid_file));
    std::vector<pid_t> left = ProcessTree().below(getpid(), spared);
    for (const int signal : {SIGTERM, SIGCONT}) {
      for (const pid_t pid : left) kill(pid, signal);
    }
    const Clock::time_point start = Clock::now();
    while (!left.empty() && Clock::now() < start + 2 * kGrace) {
      for (const auto next = Clock::now() + kLookInterval; step(next);) {
      }
      left = ProcessTree().below(getpid(), spared);
      if (Clock::now() < start + kGrace) continue;
      for (const pid_t pid : left) kill(pid, SIGKILL);
    }
    follow(Clock::now() + kLookInterval);
    return left.size();
  }

  [[nodiscard]] bool is_whole() const { return whole_; }

 private:
  // False once the time is over.
  bool step(Clock::time_point until) {
    const milliseconds left = std::chrono::ceil<milliseconds>(until - Clock::now());
    if (left.count() <= 0) return false;
    // Without its descriptor, an exit is found by looking.
    const milliseconds most = sources_[2].fd >= 0 ? std::chrono::hours(24) : kLookInterval;
    const int ready =
        poll(sources_.data(), sources_.size(), static_cast<int>(std::min(left, most).count()));
    if (ready < 0) return true;
    if (sources_[0].revents != 0) take(sources_[0].fd, outcome_.out);
    if (sources_[1].revents != 0) take(sources_[1].fd, outcome_.err);
    signalfd_siginfo exit{};
    if (ready == 0 || (sources_[2].revents != 0 && read(sources_[2].fd, &exit, sizeof exit) > 0)) {
      reap();
    }
    return true;
  }

  void take(int& fd, std::string& output) {
    static std::array<char, 65536> buffer;
    if (fd < 0) return;
    const ssize_t count = read(fd, buffer.data(), buffer.size());
    if (count == 0 || (count < 0 && errno != EINTR)) close(std::exchange(fd, -1));
    if (count <= 0) return;
    const auto size = static_cast<size_t>(count);
    show_progress(size);
    if (order_.capture == Capture::kNothing) {
      outcome_.excerpt.append(buffer.data(),
                              std::min(size, kExcerptBytes - outcome_.excerpt.size()));
      return;
    }
    whole_ = outcome_.out.size() + outcome_.err.size() + size <= order_.output_limit;
    if (whole_) return static_cast<void>(output.append(buffer.data(), size));
    // This is what stops the command: its next write brings SIGPIPE.
    close(std::exchange(sources_[0].fd, -1));
    close(std::exchange(sources_[1].fd, -1));
  }

  void show_progress(size_t more) {
    if (written_ == 0) progress_ = memfd_create(kProgressName, MFD_CLOEXEC);
    written_ += more;
    // MessagePack: a map of one entry, whose number has eight bytes.
    std::string record = "\x81\xacoutput_bytes\xcf";
    for (int shift = 56; shift >= 0; shift -= 8) record += static_cast<char>(written_ >> shift);
    static_cast<void>(!pwrite(progress_, record.data(), record.size(), 0));
  }

  void reap() {
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (pid != outcome_.pid || std::exchange(exited_, true)) continue;
      outcome_.retcode = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
    }
  }

  const ShellOrder& order_;
  ShellOutcome& outcome_;
  std::array<pollfd, 3> sources_{};  // Output, errors, exits.
  int progress_ = -1;
  uint64_t written_ = 0;
  bool exited_ = false;
  bool whole_ = true;
};

void add_line(std::string& text, const std::string& line) {
  if (!text.empty() && !line.empty()) text += '\n';
  text += line;
}

// In the words of the worker's deadline.py.
std::string explain_timeout(const ShellOrder& order, const ShellOutcome& outcome, size_t left) {
  std::array<char, 32> seconds{};
  static_cast<void>(std::snprintf(seconds.data(), seconds.size(), "%.12g",
                                  static_cast<double>(order.timeout_ms) / 1000));
  std::string text = "The job passed its deadline of " + std::string(seconds.data()) +
                     " s and was ended.\nCommand: " + order.command;
  if (left != 0) add_line(text, "Processes that could not be ended: " + std::to_string(left));
  if (!outcome.out.empty() || !outcome.err.empty()) add_line(text, "Output so far:");
  add_line(text, outcome.out);
  add_line(text, outcome.err);
  return text;
}

// The daemon has reset the ordinary signals. The C library refuses to touch the first two of the
// rest, and its posix_spawn leaves those ignored, here or in whatever started the daemon.
void reset_realtime_signals() {
  constexpr int kFirstRealtimeSignal = 32;
  const struct sigaction by_default {};  // All zeros, in the kernel's layout too.
  for (int number = kFirstRealtimeSignal; number < NSIG; ++number) {
    syscall(SYS_rt_sigaction, number, &by_default, nullptr, (NSIG - 1) / 8);
  }
}

// SIGCONT from then on, each second: to stop a job, or its process group, is to stop this process.
void go_on_in(milliseconds time) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGCONT;
  const itimerspec times{.it_interval = {1, 0},
                         .it_value = {std::chrono::ceil<std::chrono::seconds>(time).count(), 0}};
  timer_t timer{};
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0) timer_settime(timer, 0, &times, nullptr);
}

// The pid, or -1 with errno set.
pid_t spawn_shell(const std::string& shell, const std::string& command, int out_fd, int err_fd) {
  reset_realtime_signals();
  // The child writes this, in the memory that it borrows from us.
  volatile int error = 0;
  const pid_t pid = vfork();
  if (pid == 0) {
    dup2(out_fd, STDOUT_FILENO);
    dup2(err_fd, STDERR_FILENO);
    execl(shell.c_str(), shell.c_str(), "-c", command.c_str(), nullptr);
    error = errno;
    _exit(126);  // A shell's own status for what it cannot execute.
  }
  if (error != 0) dprintf(err_fd, "%s: %s\n", shell.c_str(), std::strerror(error));
  return pid;
}

}  // namespace

ShellOutcome run_in_shell(const ShellOrder& order) {
  ShellOutcome outcome;
  const char* configured = std::getenv("SHELL");
  const std::string shell = configured != nullptr && *configured != '\0' ? configured : "/bin/sh";
  if (!is_program(shell)) {
    outcome.error = "The shell " + shell + " is not available";
    return outcome;
  }
  std::array<int, 2> out{};
  std::array<int, 2> err{};
  const bool prepared =
      enter_home() && pipe2(out.data(), O_CLOEXEC) == 0 && pipe2(err.data(), O_CLOEXEC) == 0;
  const int err_fd = order.capture == Capture::kSeparate ? err[1] : out[1];
  Clock::time_point deadline = Clock::time_point::max();
  if (order.timeout_ms != 0) {
    deadline = Clock::now() + milliseconds(order.timeout_ms);
    go_on_in(milliseconds(order.timeout_ms));
    // What the command leaves behind stays below this process, whatever session it takes.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
  }
  outcome.pid = prepared ? spawn_shell(shell, order.command, out[1], err_fd) : -1;
  if (outcome.pid < 0) {
    const int error = errno;
    outcome.error = "Unable to start " + shell + ": " + std::strerror(error);
    return outcome;
  }
  close(out[1]);
  close(err[1]);
  Follower follower(order, outcome, out[0], err[0]);
  outcome.timed_out = !follower.follow(deadline);
  const size_t left = outcome.timed_out ? follower.end_all() : 0;
  if (follower.is_whole()) {
    // An excerpt may end within a character.
    const bool bad_excerpt =
        outcome.excerpt.size() < kExcerptBytes && !is_decodable(outcome.excerpt);
    if (bad_excerpt || !is_decodable(outcome.out)) outcome.undecodable.emplace_back("stdout");
    if (!is_decodable(outcome.err)) outcome.undecodable.emplace_back("stderr");
    outcome.excerpt = as_salt_text(std::move(outcome.excerpt));
    outcome.out = as_salt_text(std::move(outcome.out));
    outcome.err = as_salt_text(std::move(outcome.err));
  }
  if (!follower.is_whole() || outcome.out.size() + outcome.err.size() > order.output_limit) {
    outcome.out = outcome.err = "";
    outcome.error = "The command's output passed the limit of " +
                    std::to_string(order.output_limit) +
                    " bytes ([jobs] max_output_bytes) and was discarded. The command ended with " +
                    "return code " + std::to_string(outcome.retcode) + ".";
  }
  const bool killed = outcome.retcode == -SIGKILL || outcome.retcode == 128 + SIGKILL;
  if (outcome.timed_out) {
    const std::string discarded =
        std::exchange(outcome.error, explain_timeout(order, outcome, left));
    add_line(outcome.error, discarded);
  } else if (killed && count_oom_kills() > order.oom_kills) {
    add_line(order.capture == Capture::kSeparate ? outcome.err : outcome.out,
             "This command was killed, most likely by the kernel's out-of-memory killer.");
  }
  return outcome;
}

}  // namespace holdfast::jobs
