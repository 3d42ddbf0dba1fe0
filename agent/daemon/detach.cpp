#include "agent/daemon/detach.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <tuple>

#include "base/io/process.h"

namespace holdfast {
namespace {

[[noreturn]] void exit_like(int status) {
  constexpr int kShellsSignalBase = 128;
  _exit(WIFSIGNALED(status) ? kShellsSignalBase + WTERMSIG(status) : WEXITSTATUS(status));
}

[[noreturn]] void serve_as_init(pid_t daemon, const sigset_t& blocked) {
  for (;;) {
    const int number = sigwaitinfo(&blocked, nullptr);
    if (number > 0 && number != SIGCHLD) kill(daemon, number);
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == daemon) exit_like(status);
    }
  }
}

[[noreturn]] void wait_until_up(pid_t daemon, const UniqueFd& from_daemon) {
  char byte = 0;
  if (read(from_daemon.get(), &byte, 1) == 1) _exit(EXIT_SUCCESS);
  int status = 0;
  // An end before it was up is a failure, even a clean one.
  if (waitpid(daemon, &status, 0) != daemon || status == 0) _exit(EXIT_FAILURE);
  exit_like(status);
}

}  // namespace

Result<> leave_init_behind() {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t daemon = fork();
  if (daemon > 0) serve_as_init(daemon, all);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (daemon < 0) return fail_errno("cannot fork");
  return {};
}

Result<Background> Background::enter() {
  auto pipe = io::make_pipe();
  if (!pipe) return pass_on(pipe);
  const pid_t daemon = fork();
  if (daemon < 0) return fail_errno("cannot fork");
  if (daemon > 0) {
    pipe->second.reset();
    wait_until_up(daemon, pipe->first);
  }
  setsid();
  umask(022);
  return Background(std::move(pipe->second));
}

void Background::close_standard_streams() {
  const UniqueFd nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nothing.get(), fd);
}

void Background::report_up() {
  // If the parent has been interrupted, nobody wants to know.
  std::ignore = write_all(to_parent_.get(), "+");
  to_parent_.reset();
}

}  // namespace holdfast
