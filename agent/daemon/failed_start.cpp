#include "agent/daemon/failed_start.h"

#include "agent/operator/monitor/recorder.h"
#include "base/file.h"
#include "base/user.h"

namespace holdfast {

void record_failed_start(const config::Paths& paths, const std::string& cause) {
  const std::string path = monitor::history_path(paths.state_dir);
  // The daemon's user must be able to read the new file, and may have put a link in its place.
  if (!path_exists(path) || !switch_to_owner_of(paths.state_dir)) return;
  auto history = monitor::load_history(path);
  if (!history) return;
  const monitor::Moment now = monitor::moment_now();
  history->fail_to_start(cause, now);
  // The log has the cause in any case.
  std::ignore = replace_file(path, history->store(now), 0600);
}

}  // namespace holdfast
