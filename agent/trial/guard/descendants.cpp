#include "agent/trial/guard/descendants.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>
#include <thread>

#include "agent/jobs/procfs.h"
#include "base/clock.h"
#include "base/process_stat.h"

namespace holdfast::guard {

void kill_descendants(pid_t root, bool and_root, pid_t daemon) {
  const MonoTime give_up = mono_now() + 1s;
  // All are stopped before any is killed: an orphan would no longer be found.
  std::set<pid_t> family{root};
  if (and_root) kill(root, SIGSTOP);
  for (size_t known = 0; known != family.size() && (known <= 1 || mono_now() < give_up);) {
    known = family.size();
    for (const pid_t pid : jobs::ProcessTree().below(root, {getpid(), daemon})) {
      if (family.insert(pid).second) kill(pid, SIGSTOP);
    }
  }
  if (!and_root) family.erase(root);
  for (const pid_t pid : family) kill(pid, SIGKILL);
  const auto is_alive = [](pid_t pid) { return process_stat(pid).alive; };
  while (std::ranges::any_of(family, is_alive) && mono_now() < give_up) {
    std::this_thread::sleep_for(2ms);
  }
}

}  // namespace holdfast::guard
