#include "base/log_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/trusted_path.h"

namespace holdfast::log {
namespace {

bool is_plain(const struct stat& status) { return S_ISREG(status.st_mode) && status.st_nlink == 1; }

}  // namespace

// The names are counted through the path: a hard link that is removed once we have opened it would
// leave the descriptor with a count of one.
bool File::is_current() const {
  struct stat named {};
  struct stat opened {};
  if (!fd_) return false;
  // Root opened it in a directory that is closed to the user that we have become.
  if (lstat(path_.c_str(), &named) != 0) return errno == EACCES && geteuid() != 0;
  return fstat(fd_.get(), &opened) == 0 && is_plain(named) && named.st_ino == opened.st_ino &&
         named.st_dev == opened.st_dev;
}

Result<> File::open_current() {
  if (is_current()) return {};
  fd_.reset();
  const std::string what = "cannot open the log file " + path_;
  const std::string parent = parent_directory(path_);
  UniqueFd directory = open_trusted_path(parent);
  if (!directory && errno == ENOENT) {
    if (auto made = make_directories(parent, 0755); !made) return made;
    directory = open_trusted_path(parent);
  }
  if (!directory && errno == ELOOP) return fail(what, ": a link on the way is another user's");
  if (!directory) return fail_errno(what);

  const std::string name = path_.substr(path_.rfind('/') + 1);
  struct stat found {};
  if (fstatat(directory.get(), name.c_str(), &found, AT_SYMLINK_NOFOLLOW) != 0 || is_plain(found)) {
    fd_.reset(openat(directory.get(), name.c_str(),
                     O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY,
                     0640));
    if (!fd_) return fail_errno(what);
    if (is_current()) return {};
    fd_.reset();
  }
  return fail(what, ": it is a link, or not a plain file");
}

Result<> File::append(std::string_view line) {
  if (auto opened = open_current(); !opened) return opened;
  if (!write_all(fd_.get(), line)) return fail_errno("cannot write to the log file ", path_);
  return {};
}

}  // namespace holdfast::log
