#include "base/io/process.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <map>

#include "base/io/block.h"
#include "base/io/spawn.h"

namespace holdfast::io {

// Belongs to its Process, and to the reaper once that has let it go while it runs.
struct detail::Child {
  Block* reaper;
  pid_t pid;
  std::function<void(ExitStatus)> on_exit;
  bool running = true;
  bool let_go = false;
};

namespace {

// One for each loop, which closes it. With a watcher for each child, a burst of exits would
// overflow libuv's queue of signals.
struct Reaper : detail::BlockOf<Reaper, uv_signal_t> {
  static Reaper& in_loop(Loop& loop) {
    void*& kept = loop.raw()->data;
    if (kept == nullptr) {
      auto* reaper = new Reaper;
      kept = reaper;
      HOLDFAST_CHECK(uv_signal_init(loop.raw(), &reaper->uv) == 0);
      uv_signal_start(
          &reaper->uv, [](uv_signal_t* signal, int) { of(signal).reap(); }, SIGCHLD);
      reaper->keep_loop_running_if_awaited();
    }
    return *static_cast<Reaper*>(kept);
  }

  ~Reaper() override {
    for (const auto& [pid, child] : running) delete child;
  }

  // A callback may start children and let them go, so no iterator is kept across one.
  void reap() {
    for (auto next = running.begin(); next != running.end();) {
      const auto [pid, child] = *next++;
      int status = 0;
      if (waitpid(pid, &status, WNOHANG) != pid) continue;
      running.erase(pid);
      child->running = false;
      keep_loop_running_if_awaited();
      const auto on_exit = std::move(child->on_exit);
      if (child->let_go) {
        delete child;
      } else if (on_exit) {
        on_exit(WIFSIGNALED(status) ? ExitStatus{.signal = WTERMSIG(status)}
                                    : ExitStatus{.code = WEXITSTATUS(status)});
      }
      next = running.upper_bound(pid);
    }
  }

  void keep_loop_running_if_awaited() {
    const bool awaited =
        std::ranges::any_of(running, [](const auto& entry) { return !entry.second->let_go; });
    awaited ? uv_ref(handle()) : uv_unref(handle());
  }

  std::map<pid_t, detail::Child*> running;
};

}  // namespace

void detail::LetChildGo::operator()(Child* child) const {
  if (!child->running) return delete child;
  child->let_go = true;
  static_cast<Reaper*>(child->reaper)->keep_loop_running_if_awaited();
}

Result<Process> Process::spawn(Loop& loop, const ProcessOptions& options,
                               std::function<void(ExitStatus)> on_exit) {
  // First, so that no SIGCHLD comes unheard.
  Reaper& reaper = Reaper::in_loop(loop);
  const Result<pid_t> pid = detail::spawn(options);
  if (!pid) return pass_on(pid);
  auto* child = new detail::Child{&reaper, *pid, std::move(on_exit)};
  reaper.running.emplace(*pid, child);
  reaper.keep_loop_running_if_awaited();
  return Process(child);
}

pid_t Process::pid() const { return child_->pid; }

void Process::signal(int number) const {
  if (child_->running) kill(pid(), number);
}

void Process::signal_group(int number) const {
  if (child_->running) kill(-pid(), number);
}

Result<FdPair> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno("cannot make a pipe");
  return FdPair{UniqueFd(ends[0]), UniqueFd(ends[1])};
}

Result<FdPair> make_socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail_errno("cannot make a socket pair");
  }
  return FdPair{UniqueFd(ends[0]), UniqueFd(ends[1])};
}

}  // namespace holdfast::io
