#include "agent/jobs/native/runner/shell.h"

#include <fcntl.h>
#include <poll.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "agent/jobs/native/runner/output.h"

namespace holdfast::jobs {
namespace {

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

// Reads both pipes to their end. False if the limit came first.
bool collect(int out_fd, int err_fd, Capture capture, size_t limit, ShellOutcome& outcome) {
  std::array<pollfd, 2> pipes{{{out_fd, POLLIN, 0}, {err_fd, POLLIN, 0}}};
  static std::array<char, 65536> buffer;
  while (pipes[0].fd >= 0 || pipes[1].fd >= 0) {
    if (poll(pipes.data(), pipes.size(), -1) < 0) continue;
    for (pollfd& pipe : pipes) {
      if (pipe.revents == 0) continue;
      const ssize_t count = read(pipe.fd, buffer.data(), buffer.size());
      if (count == 0 || (count < 0 && errno != EINTR)) pipe.fd = -1;
      if (count <= 0 || capture == Capture::kNothing) continue;
      const auto size = static_cast<size_t>(count);
      if (outcome.out.size() + outcome.err.size() + size > limit) return false;
      (pipe.fd == out_fd ? outcome.out : outcome.err).append(buffer.data(), size);
    }
  }
  return true;
}

int wait_for(pid_t pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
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

ShellOutcome run_in_shell(const std::string& command, Capture capture, size_t output_limit) {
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
  const int err_fd = capture == Capture::kSeparate ? err[1] : out[1];
  outcome.pid = prepared ? spawn_shell(shell, command, out[1], err_fd) : -1;
  if (outcome.pid < 0) {
    const int error = errno;
    outcome.error = "Unable to start " + shell + ": " + std::strerror(error);
    return outcome;
  }
  close(out[1]);
  close(err[1]);
  const bool whole = collect(out[0], err[0], capture, output_limit, outcome);
  // Past the limit, this is what stops the command: its next write brings SIGPIPE.
  close(out[0]);
  close(err[0]);
  outcome.retcode = wait_for(outcome.pid);
  if (whole) {
    outcome.out = as_salt_text(std::move(outcome.out));
    outcome.err = as_salt_text(std::move(outcome.err));
  }
  if (!whole || outcome.out.size() + outcome.err.size() > output_limit) {
    outcome.error = "The command's output passed the limit of " + std::to_string(output_limit) +
                    " bytes ([jobs] max_output_bytes) and was discarded. The command ended with " +
                    "return code " + std::to_string(outcome.retcode) + ".";
  }
  return outcome;
}

}  // namespace holdfast::jobs
