#include "agent/daemon/failed_start.h"

#include <sys/stat.h>
#include <unistd.h>

#include "agent/operator/monitor/recorder.h"
#include "base/file.h"

namespace holdfast {

void record_failed_start(const config::Paths& paths, const std::string& cause) {
  const std::string path = monitor::history_path(paths.state_dir);
  struct stat directory {};
  if (!path_exists(path) || stat(paths.state_dir.c_str(), &directory) != 0) return;
  // The daemon's user must be able to read the new file, and may have put a link in its place.
  if (directory.st_uid != geteuid() &&
      (setgid(directory.st_gid) != 0 || setuid(directory.st_uid) != 0))
    return;
  auto history = monitor::load_history(path);
  if (!history) return;
  const monitor::Moment now = monitor::moment_now();
  history->fail_to_start(cause, now);
  // The log has the cause in any case.
  std::ignore = replace_file(path, history->store(now), 0600);
}

}  // namespace holdfast
