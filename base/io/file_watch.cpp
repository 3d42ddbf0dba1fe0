#include "base/io/file_watch.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstring>
#include <deque>
#include <utility>

#include "base/log.h"

namespace holdfast::io {
namespace {

constexpr size_t kMaxWatchedBytes = size_t{64} << 20U;
constexpr int kMaxLinksFollowed = 40;
constexpr uint32_t kDirectoryEvents = IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR;
constexpr uint32_t kContentEvents = IN_MODIFY | IN_ATTRIB | IN_DELETE_SELF | IN_MOVE_SELF;

size_t hash_of_content(const std::string& path) {
  return std::hash<std::string>()(read_file(path, kMaxWatchedBytes).value_or(""));
}

void push_steps(std::deque<std::string>& steps, std::string_view path) {
  const auto pieces = split(path, "/");
  for (size_t i = pieces.size(); i-- > 0;) {
    if (!pieces[i].empty()) steps.emplace_front(pieces[i]);
  }
}

}  // namespace

Inotify::Inotify(Loop& loop, Callback on_event)
    : on_event_(std::move(on_event)), fd_(inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) {
  if (!fd_) {
    init_error_ = errno;
    return;
  }
  poll_.emplace(loop, fd_.get(), [this](bool, bool) { read_events(); });
  poll_->watch(true, false);
}

Result<int> Inotify::add(const std::string& path, uint32_t events) {
  if (!fd_) return tl::unexpected(system_error(init_error_, cat("cannot watch ", path)));
  const int watch = inotify_add_watch(fd_.get(), path.c_str(), events);
  if (watch < 0) return fail_errno("cannot watch ", path);
  return watch;
}

void Inotify::remove(int watch) { inotify_rm_watch(fd_.get(), watch); }

void Inotify::read_events() {
  std::array<char, 16384> buffer{};
  const ssize_t size = read(fd_.get(), buffer.data(), buffer.size());
  for (ssize_t at = 0; at < size;) {
    inotify_event event{};
    std::memcpy(&event, buffer.data() + at, sizeof event);
    on_event_(event.wd, event.len == 0 ? "" : buffer.data() + at + sizeof event);
    at += static_cast<ssize_t>(sizeof event + event.len);
  }
}

DirectoryWatch::DirectoryWatch(Loop& loop, std::function<void()> on_arrival)
    : soon_(loop, std::move(on_arrival)), inotify_(loop, [this](int, std::string_view) {
        if (!soon_.running()) soon_.start(0s);
      }) {}

Result<> DirectoryWatch::watch(const std::string& directory) {
  if (const auto added = inotify_.add(directory, IN_MOVED_TO | IN_ONLYDIR); !added) {
    return pass_on(added);
  }
  return {};
}

FileWatch::FileWatch(Loop& loop, std::string path, Duration settle, Duration longest_gap,
                     std::function<void()> on_change)
    : path_(std::move(path)),
      on_change_(std::move(on_change)),
      damper_(loop, settle, longest_gap, [this] { compare(); }),
      inotify_(loop, [this](int watch, std::string_view name) { handle_event(watch, name); }) {
  watch_mounts(loop);
  watch_the_way();
  content_hash_ = hash_of_content(path_);
}

// The mount table is always readable, and shows a change as urgent data. An epoll set of its own
// turns that into plain readiness, which being polled clears.
void FileWatch::watch_mounts(Loop& loop) {
  mount_table_.reset(open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC));
  mount_events_.reset(epoll_create1(EPOLL_CLOEXEC));
  epoll_event urgent{.events = EPOLLPRI};
  if (epoll_ctl(mount_events_.get(), EPOLL_CTL_ADD, mount_table_.get(), &urgent) != 0) return;
  mount_poll_.emplace(loop, mount_events_.get(), [this](bool, bool) { damper_.prompt(); });
  mount_poll_->watch(true, false);
  // The loop's first turn polls it too, and so swallows a mount that has come before.
  damper_.prompt();
}

// Walks the path as the kernel would, and watches each directory for the one entry that leads on.
void FileWatch::watch_the_way() {
  std::map<int, std::set<std::string>> watches;
  std::deque<std::string> steps;
  push_steps(steps, path_);
  std::string directory = "/";
  for (int links = 0; !steps.empty() && links < kMaxLinksFollowed;) {
    const std::string step = std::move(steps.front());
    steps.pop_front();
    if (const auto watch = inotify_.add(directory, kDirectoryEvents)) {
      watches[*watch].insert(step);
    } else if (watch.error().code != ENOENT && !std::exchange(failure_logged_, true)) {
      log::warning("changes of ", path_, " may be noticed late: ", watch.error().message);
    }

    std::array<char, PATH_MAX> target{};
    if (readlink((directory + step).c_str(), target.data(), target.size() - 1) > 0) {
      ++links;
      if (target[0] == '/') directory = "/";
      push_steps(steps, target.data());
    } else {
      directory += step + '/';
    }
  }
  // A write to a file that is mounted here shows only on the file, not on this directory.
  if (const auto watch = inotify_.add(path_, kContentEvents | IN_MASK_ADD)) {
    watches.try_emplace(*watch);
  }

  for (const auto& [old, names] : watches_) {
    if (!watches.contains(old)) inotify_.remove(old);
  }
  watches_ = std::move(watches);
}

void FileWatch::handle_event(int watch, std::string_view name) {
  const auto found = watches_.find(watch);
  const bool matters =
      found != watches_.end() && (name.empty() || found->second.contains(std::string(name)));
  if (matters || watch < 0) damper_.prompt();
}

void FileWatch::compare() {
  watch_the_way();
  const size_t hash = hash_of_content(path_);
  if (std::exchange(content_hash_, hash) == hash) return;
  // A copy, because the callback may destroy this watch.
  const auto on_change = on_change_;
  on_change();
}

}  // namespace holdfast::io
