#include "agent/jobs/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>

namespace holdfast::jobs {
namespace {

// The number after the last `mark` in the first bytes of a file, less `skip` characters; else 0.
int64_t number_in_file(const std::string& path, size_t bytes, std::string_view mark, size_t skip) {
  const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return 0;
  std::string text(bytes, '\0');
  size_t size = 0;
  for (ssize_t count = 0; (count = read(fd, &text[size], bytes - size)) > 0;) {
    size += static_cast<size_t>(count);
  }
  close(fd);
  text.resize(size);
  const size_t place = mark.empty() ? 0 : text.rfind(mark);
  if (place == std::string::npos || place + mark.size() + skip > size) return 0;
  return std::strtoll(&text[place + mark.size() + skip], nullptr, 10);
}

}  // namespace

ProcessTree::ProcessTree() {
  DIR* processes = opendir("/proc");
  if (processes == nullptr) return;
  while (const dirent* entry = readdir(processes)) {
    const auto pid = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
    if (pid == 0) continue;
    // The name, in parentheses, may hold anything. One letter of state and the parent follow it.
    const int64_t parent = number_in_file("/proc/" + std::to_string(pid) + "/stat", 256, ") ", 1);
    children_.emplace(static_cast<pid_t>(parent), pid);
  }
  closedir(processes);
}

std::vector<pid_t> ProcessTree::below(pid_t root, std::set<pid_t> spared) const {
  // /proc is no snapshot, so a pid that is used again can make a circle.
  spared.insert(root);
  std::vector<pid_t> found{root};
  for (size_t next = 0; next < found.size(); ++next) {
    for (auto [child, end] = children_.equal_range(found[next]); child != end; ++child) {
      if (spared.insert(child->second).second) found.push_back(child->second);
    }
  }
  found.erase(found.begin());
  return found;
}

std::set<pid_t> ProcessTree::services_left_to(pid_t reaper) const {
  std::set<pid_t> services;
  if (access("/run/systemd/system", F_OK) == 0) return services;
  glob_t files{};
  glob("/run/{*,*/*}.pid", GLOB_BRACE, nullptr, &files);
  for (size_t file = 0; file < files.gl_pathc; ++file) {
    const pid_t pid = read_pid_file(files.gl_pathv[file]);
    for (auto [child, end] = children_.equal_range(reaper); child != end; ++child) {
      if (child->second == pid) services.insert(pid);
    }
  }
  globfree(&files);
  return services;
}

int64_t count_oom_kills() { return number_in_file("/proc/vmstat", 16384, "\noom_kill ", 0); }

pid_t read_pid_file(const std::string& path) {
  return static_cast<pid_t>(number_in_file(path, 32, "", 0));
}

}  // namespace holdfast::jobs
