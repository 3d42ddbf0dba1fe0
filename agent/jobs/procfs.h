// What /proc says of the whole machine. With the C library alone, for holdfast-salt-job.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace holdfast::jobs {

// Who is whose child, read once.
class ProcessTree {
 public:
  ProcessTree();

  // Parents first, so that none of them sees its child die and goes on to its next step. Without
  // the `spared` and what is below them: a job may have started the daemon.
  [[nodiscard]] std::vector<pid_t> below(pid_t root, std::set<pid_t> spared) const;

  // Where init scripts start the services, those are orphans like any other, but for a pid file.
  [[nodiscard]] std::set<pid_t> services_left_to(pid_t reaper) const;

 private:
  std::multimap<pid_t, pid_t> children_;
};

// How many processes the kernel has killed for lack of memory, in any control group.
[[nodiscard]] int64_t count_oom_kills();

// 0 if the file has none.
[[nodiscard]] pid_t read_pid_file(const std::string& path);

}  // namespace holdfast::jobs
