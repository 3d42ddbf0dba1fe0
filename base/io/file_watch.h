#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/file.h"
#include "base/io/damper.h"
#include "base/io/watchers.h"

namespace holdfast::io {

class Inotify {
 public:
  // `name` is empty for an event about the watched thing itself. `watch` is -1 if events were lost.
  using Callback = std::function<void(int watch, std::string_view name)>;

  // The callback must not destroy this object: let it start a timer.
  Inotify(Loop& loop, Callback on_event);
  Inotify(const Inotify&) = delete;
  Inotify& operator=(const Inotify&) = delete;

  [[nodiscard]] Result<int> add(const std::string& path, uint32_t events);
  void remove(int watch);

 private:
  void read_events();

  Callback on_event_;
  UniqueFd fd_;
  int init_error_ = 0;
  std::optional<Poll> poll_;
};

// Tells, once for a burst, that files were renamed into a directory: a prompt to list it.
class DirectoryWatch {
 public:
  DirectoryWatch(Loop& loop, std::function<void()> on_arrival);

  // Fails if the directory is missing or the kernel has no watch left. May be called again, as it
  // must be once the directory has been removed and made anew.
  [[nodiscard]] Result<> watch(const std::string& directory);

 private:
  Timer soon_;
  Inotify inotify_;
};

// Tells when the content at an absolute path has changed: rewritten in place, renamed over, removed
// or made, behind symbolic links that change, or mounted over. An event from the kernel is only a
// prompt to read the file and compare.
class FileWatch {
 public:
  FileWatch(Loop& loop, std::string path, Duration settle, Duration longest_gap,
            std::function<void()> on_change);
  FileWatch(const FileWatch&) = delete;
  FileWatch& operator=(const FileWatch&) = delete;

 private:
  void watch_mounts(Loop& loop);
  void watch_the_way();
  void handle_event(int watch, std::string_view name);
  void compare();

  std::string path_;
  std::function<void()> on_change_;
  size_t content_hash_ = 0;
  bool failure_logged_ = false;
  // For each watch, the entries that matter.
  std::map<int, std::set<std::string>> watches_;
  UniqueFd mount_table_;
  UniqueFd mount_events_;
  std::optional<Poll> mount_poll_;
  Damper damper_;
  Inotify inotify_;
};

}  // namespace holdfast::io
