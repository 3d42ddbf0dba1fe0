#include "agent/trial/guard/saved_files.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <map>

#include "agent/python/codec.h"
#include "agent/wire/msgpack.h"
#include "base/file.h"
#include "base/trusted_path.h"

namespace holdfast::guard {
namespace {

namespace fs = std::filesystem;

constexpr int kCopyVersion = 1;
constexpr int kMostLinks = 40;
constexpr size_t kMostFailuresNamed = 5;
// chattr's +i and +a, with which resolv.conf is often kept from other programs.
constexpr uint32_t kLocks = FS_IMMUTABLE_FL | FS_APPEND_FL;
static_assert(kLocks == (STATX_ATTR_IMMUTABLE | STATX_ATTR_APPEND));

struct Saved {
  uint32_t mode = 0;  // With the type; 0 if nothing was there.
  uint32_t owner = 0;
  uint32_t group = 0;
  std::string content;  // Of a link, its target.
  std::map<std::string, std::string> attributes;
  bool mount_point = false;
  uint32_t locks = 0;  // Of kLocks.

  bool operator==(const Saved&) const = default;
  HOLDFAST_FIELDS(saved, mode, owner, group, content, attributes, mount_point, locks)
};
// By paths that have no link before their last step. A directory sorts before what is in it.
using SavedFiles = std::map<std::string, Saved>;

// `call` is one of the functions for extended attributes, which give a size when offered no room.
template <typename Call>
std::string bytes_from(const Call& call) {
  std::string bytes(static_cast<size_t>(std::max<ssize_t>(call(nullptr, 0), 0)), '\0');
  bytes.resize(static_cast<size_t>(std::max<ssize_t>(call(bytes.data(), bytes.size()), 0)));
  return bytes;
}

template <typename Call>
std::vector<std::string> names_from(const Call& call) {
  const std::string list = bytes_from(call);
  std::vector<std::string> names;
  for (const std::string_view name : split(list, {"\0", 1})) {
    if (!name.empty()) names.emplace_back(name);
  }
  return names;
}

// A copy without its SELinux label or its ACL might be of no use to the service that reads it.
std::map<std::string, std::string> attributes_of(const std::string& path) {
  std::map<std::string, std::string> attributes;
  for (const std::string& name :
       names_from([&](char*to, size_t size) { return llistxattr(path.c_str(), to, size); })) {
    attributes[name] = bytes_from(
        [&](char* to, size_t size) { return lgetxattr(path.c_str(), name.c_str(), to, size); });
  }
  return attributes;
}

uint32_t locks_of(const std::string& path) {
  struct statx status {};
  statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, 0, &status);
  return static_cast<uint32_t>(status.stx_attributes) & kLocks;
}

Result<> set_locks(const std::string& path, uint32_t locks) {
  if (locks_of(path) == locks) return {};
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  uint32_t flags = 0;
  if (fd && ioctl(fd.get(), FS_IOC_GETFLAGS, &flags) == 0) {
    flags = (flags & ~kLocks) | locks;
    if (ioctl(fd.get(), FS_IOC_SETFLAGS, &flags) == 0) return {};
  }
  return fail_errno("cannot change its attributes");
}

bool is_mount_point(const std::string& directory) {
  struct stat inner {};
  struct stat outer {};
  return stat(directory.c_str(), &inner) == 0 && stat((directory + "/..").c_str(), &outer) == 0 &&
         inner.st_dev != outer.st_dev;
}

Result<Saved> look_at(const std::string& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) {
    if (errno == ENOENT) return {};
    return fail_errno("cannot read ", path);
  }
  Saved saved{status.st_mode, status.st_uid, status.st_gid, "", attributes_of(path)};
  saved.locks = locks_of(path);
  saved.mount_point = S_ISDIR(saved.mode) && is_mount_point(path);
  std::error_code error;
  if (S_ISLNK(saved.mode)) saved.content = fs::read_symlink(path, error);
  if (error) return fail("cannot read ", path, ": ", error.message());
  if (S_ISREG(saved.mode)) {
    Result<std::string> content = read_file(path, kMostSavedBytes);
    if (!content) return pass_on(content);
    saved.content = std::move(*content);
  }
  return saved;
}

class Saver {
 public:
  explicit Saver(const std::string& own_directory) {
    std::error_code ignored;
    own_directory_ = fs::weakly_canonical(own_directory, ignored);
  }

  Result<> add_named(fs::path path) {
    if (!path.is_absolute()) return fail("it is no absolute path");
    for (int links = 0; links < kMostLinks; ++links) {
      std::error_code error;
      while (!path.has_filename() && path != path.root_path()) path = path.parent_path();
      path = path.filename() == "." || path.filename() == ".."
                 ? fs::canonical(path, error)
                 : fs::weakly_canonical(path.parent_path(), error) / path.filename();
      if (error) return fail(error.message());
      if (Result<> added = add(path); !added) return added;
      const Saved& saved = files_.at(path);
      if (!S_ISLNK(saved.mode)) return {};
      path = path.parent_path() / saved.content;
      // As a unit that is masked does. Such a target is no part of the change.
      if (fs::is_other(fs::symlink_status(path, error))) return {};
    }
    return fail("too many links");
  }

  SavedFiles take() { return std::move(files_); }

 private:
  Result<> add(const std::string& path) {
    if (files_.contains(path)) return {};
    if (path == "/" || own_directory_.starts_with(path + "/") ||
        (path + "/").starts_with(own_directory_ + "/")) {
      return fail("holdfast keeps the copies in ", own_directory_);
    }
    Result<Saved> saved = look_at(path);
    if (!saved) return pass_on(saved);
    const uint32_t mode = saved->mode;
    if (mode != 0 && !S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode)) {
      return fail(path, " is no file, directory or link");
    }
    const auto may_write = [](const std::string& file) {
      return faccessat(AT_FDCWD, file.c_str(), W_OK, AT_EACCESS) == 0 || errno == ENOENT;
    };
    if (!may_write(parent_directory(path)) && (mode == 0 || S_ISLNK(mode) || !may_write(path))) {
      return fail_errno(path, " could not be put back");
    }
    bytes_ += path.size() + saved->content.size();
    for (const auto& [name, value] : saved->attributes) bytes_ += name.size() + value.size();
    files_[path] = std::move(*saved);
    if (files_.size() > kMostSavedFiles || bytes_ > kMostSavedBytes) {
      return fail("a guard saves at most ", kMostSavedFiles, " files and ", kMostSavedBytes >> 20U,
                  " MiB");
    }
    if (!S_ISDIR(mode)) return {};
    const auto names = list_directory(path);
    if (!names) return pass_on(names);
    for (const std::string& name : *names) {
      if (Result<> added = add(cat(path, '/', name)); !added) return added;
    }
    return {};
  }

  std::string own_directory_;
  SavedFiles files_;
  size_t bytes_ = 0;
};

// Never into a file system that the change has mounted there. rmdir() tells of a mount point before
// it tells of a directory that is not empty.
Result<> remove_in(int directory, const std::string& name) {
  std::ignore = set_locks(cat("/proc/self/fd/", directory, '/', name), 0);
  if (unlinkat(directory, name.c_str(), 0) == 0 || errno == ENOENT) return {};
  if (errno == EISDIR && unlinkat(directory, name.c_str(), AT_REMOVEDIR) == 0) return {};
  if (errno != ENOTEMPTY && errno != EEXIST) return fail_errno("cannot remove ", name);
  const UniqueFd inner(
      openat(directory, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  const auto names = list_directory(cat("/proc/self/fd/", inner.get()));
  for (const std::string& child : names.value_or(std::vector<std::string>())) {
    if (Result<> removed = remove_in(inner.get(), child); !removed) return removed;
  }
  if (unlinkat(directory, name.c_str(), AT_REMOVEDIR) != 0)
    return fail_errno("cannot remove ", name);
  return {};
}

Result<> set_details(int fd, const Saved& saved) {
  struct stat now {};
  if (fstat(fd, &now) != 0 ||
      ((now.st_uid != saved.owner || now.st_gid != saved.group) &&
       fchown(fd, saved.owner, saved.group) != 0) ||
      (now.st_mode != saved.mode && fchmod(fd, saved.mode & 07777U) != 0)) {
    return fail_errno("cannot set its owner and mode");
  }
  for (const std::string& name :
       names_from([fd](char*to, size_t size) { return flistxattr(fd, to, size); })) {
    if (!saved.attributes.contains(name)) fremovexattr(fd, name.c_str());
  }
  for (const auto& [name, value] : saved.attributes) {
    fsetxattr(fd, name.c_str(), value.data(), value.size(), 0);
  }
  // Those of /proc and /sys cannot be synced.
  if (fsync(fd) != 0 && errno != EINVAL) return fail_errno("cannot sync it");
  return {};
}

Result<> write_file_at(const std::string& path, int flags, const Saved& saved) {
  const UniqueFd fd(
      open(path.c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | flags, 0600));
  if (!fd) return fail_errno("cannot write it");
  return write_all(fd.get(), saved.content).and_then([&] { return set_details(fd.get(), saved); });
}

Result<> replace(const std::string& path, const Saved& saved) {
  const std::string draft = cat(parent_directory(path), "/.holdfast-undo");
  unlink(draft.c_str());
  Result<> done;
  if (S_ISREG(saved.mode)) {
    done = write_file_at(draft, O_CREAT | O_EXCL, saved);
  } else if (symlink(saved.content.c_str(), draft.c_str()) != 0 ||
             lchown(draft.c_str(), saved.owner, saved.group) != 0) {
    done = fail_errno("cannot make the link");
  }
  if (done && std::rename(draft.c_str(), path.c_str()) != 0) done = fail_errno("cannot replace it");
  unlink(draft.c_str());
  // For a file that is mounted by itself, one of the kernel's, or a disk that is full.
  if (!done && S_ISREG(saved.mode) && write_file_at(path, O_TRUNC, saved)) return {};
  return done;
}

Result<> restore_directory(const std::string& here, const std::string& path,
                           const SavedFiles& all) {
  if (mkdir(here.c_str(), 0700) != 0 && errno != EEXIST) return fail_errno("cannot make it");
  const UniqueFd fd(open(here.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!fd) return fail_errno("cannot open it");
  if (is_mount_point(here) && !all.at(path).mount_point) return fail("something is mounted on it");
  Result<> done;
  for (const std::string& name : list_directory(here).value_or(std::vector<std::string>())) {
    if (all.contains(cat(path, '/', name))) continue;
    if (Result<> removed = remove_in(fd.get(), name); !removed) done = removed;
  }
  const Result<> set = set_details(fd.get(), all.at(path));
  return done ? set : done;
}

std::string path_in(const UniqueFd& parent, const fs::path& path) {
  return cat("/proc/self/fd/", parent.get(), '/', path.filename().string());
}

Result<> restore(const std::string& path, const SavedFiles& all) {
  const Saved& saved = all.at(path);
  UniqueFd parent = open_trusted_path(parent_directory(path));
  if (!parent && errno == ENOENT) {
    if (saved.mode == 0) return {};
    // As /run/NAME is after a reboot.
    if (Result<> made = make_directories(parent_directory(path), 0755); !made) return made;
    parent = open_trusted_path(parent_directory(path));
  }
  if (!parent) return fail_errno("cannot open its directory");
  const std::string name = fs::path(path).filename();
  const std::string here = path_in(parent, path);
  if (!S_ISDIR(saved.mode) &&
      look_at(here).map([&](const Saved& now) { return now == saved; }).value_or(false)) {
    return {};
  }
  struct stat now {};
  Result<> done = set_locks(here, 0);
  if (done && lstat(here.c_str(), &now) == 0 &&
      (saved.mode == 0 || S_ISDIR(now.st_mode) != S_ISDIR(saved.mode))) {
    done = remove_in(parent.get(), name);
  }
  if (done && saved.mode != 0) {
    done = S_ISDIR(saved.mode) ? restore_directory(here, path, all) : replace(here, saved);
  }
  return done ? sync_directory(parent_directory(here)) : done;
}

}  // namespace

Result<> save_files(const std::vector<std::string>& paths, const std::string& copy) {
  Saver saver(parent_directory(copy));
  for (const std::string& path : paths) {
    if (const Result<> added = saver.add_named(path); !added) {
      return fail("cannot save ", printable(path), ": ", added.error().message);
    }
  }
  Value content = Value::map({{"version", kCopyVersion}});
  content.set("files", python::encode(saver.take()));
  return replace_file(copy, wire::pack(content), 0600);
}

Result<> restore_files(const std::string& copy) {
  const Result<std::string> bytes = read_file(copy, 2 * kMostSavedBytes);
  if (!bytes) return pass_on(bytes);
  Value content = wire::unpack(*bytes).value_or(Value());
  const auto files = python::decode<SavedFiles>(content.take("files"));
  if (content["version"].as_int() != kCopyVersion || !files) {
    return fail(copy, " is damaged, or of a newer holdfast");
  }
  std::vector<std::string> failures;
  const auto note = [&failures](const std::string& path, const Result<>& restored) {
    if (restored || failures.size() == kMostFailuresNamed) return;
    failures.push_back(cat(printable(path), " is not put back: ", restored.error().message));
  };
  for (const auto& [path, saved] : *files) note(path, restore(path, *files));
  // Last, since nothing can be put into a directory that is locked.
  for (const auto& [path, saved] : *files) {
    if (saved.locks == 0) continue;
    const UniqueFd parent = open_trusted_path(parent_directory(path));
    if (parent) note(path, set_locks(path_in(parent, path), saved.locks));
  }
  if (failures.empty()) return {};
  return fail(join(failures, "; "));
}

}  // namespace holdfast::guard
