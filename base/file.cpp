#include "base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <memory>

namespace holdfast {
namespace {

// Writes and syncs a file beside `path`, and gives its name.
Result<std::string> write_beside(const std::string& path, std::string_view bytes, mode_t mode) {
  std::string temporary = path + ".tmp-XXXXXX";
  const UniqueFd fd(mkostemp(temporary.data(), O_CLOEXEC));
  if (!fd) return fail_errno("cannot write ", path);
  if (fchmod(fd.get(), mode) != 0 || !write_all(fd.get(), bytes) || fsync(fd.get()) != 0) {
    auto failure = fail_errno("cannot write ", path);
    unlink(temporary.c_str());
    return failure;
  }
  return temporary;
}

Result<> install_file(const std::string& path, std::string_view bytes, mode_t mode,
                      int (*put_in_place)(const char*, const char*)) {
  const auto temporary = write_beside(path, bytes, mode);
  if (!temporary) return pass_on(temporary);
  Result<> placed;
  if (put_in_place(temporary->c_str(), path.c_str()) != 0)
    placed = fail_errno("cannot write ", path);
  unlink(temporary->c_str());
  return placed ? sync_directory(parent_directory(path)) : placed;
}

}  // namespace

void UniqueFd::reset(int fd) {
  if (fd_ >= 0) close(fd_);
  fd_ = fd;
}

Result<std::string> read_file(const std::string& path, size_t max_bytes) {
  // Without O_NONBLOCK, a FIFO in the place of a file would hang the caller.
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (!fd || fstat(fd.get(), &status) != 0) return fail_errno("cannot read ", path);
  std::string content;
  const auto size = static_cast<size_t>(status.st_size);
  if (size <= max_bytes) content.reserve(size);
  // On the stack, it would stay in the memory of each thread that has read a file.
  const auto chunk = std::make_unique_for_overwrite<std::array<char, 16384>>();
  while (std::max(size, content.size()) <= max_bytes) {
    const ssize_t got = read(fd.get(), chunk->data(), chunk->size());
    if (got == 0) return content;
    if (got > 0) {
      content.append(chunk->data(), static_cast<size_t>(got));
    } else if (errno != EINTR) {
      return fail_errno("cannot read ", path);
    }
  }
  return tl::unexpected(
      Error{cat(path, " is larger than the limit of ", max_bytes, " bytes"), EFBIG});
}

Result<> write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<size_t>(written));
    } else if (errno != EINTR) {
      return fail_errno("cannot write");
    }
  }
  return {};
}

Result<> replace_file(const std::string& path, std::string_view bytes, mode_t mode) {
  return install_file(path, bytes, mode, &::rename);
}

Result<> create_file(const std::string& path, std::string_view bytes, mode_t mode) {
  return install_file(path, bytes, mode, &::link);
}

Result<> make_directories(const std::string& path, mode_t mode) {
  if (const std::string parent = parent_directory(path); parent != path && !path_exists(parent)) {
    if (auto made = make_directories(parent, 0755); !made) return made;
  }
  if (mkdir(path.c_str(), mode) != 0 && errno != EEXIST) return fail_errno("cannot create ", path);
  return {};
}

Result<> sync_directory(const std::string& path) {
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // Some file systems cannot sync a directory, and say so with EINVAL.
  if (!fd || (fsync(fd.get()) != 0 && errno != EINVAL)) return fail_errno("cannot sync ", path);
  return {};
}

Result<std::vector<std::string>> list_directory(const std::string& path) {
  DIR* directory = opendir(path.c_str());
  if (directory == nullptr) return fail_errno("cannot list ", path);
  std::vector<std::string> names;
  while (const dirent* entry = readdir(directory)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  closedir(directory);
  std::sort(names.begin(), names.end());
  return names;
}

bool path_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::optional<WallTime> modified_at(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return WallTime(std::chrono::seconds(status.st_mtim.tv_sec) +
                  Duration(status.st_mtim.tv_nsec / 1000));
}

std::string parent_directory(std::string_view path) {
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

std::string program_directory() {
  std::array<char, PATH_MAX> path{};
  const ssize_t length = readlink("/proc/self/exe", path.data(), path.size());
  return parent_directory({path.data(), static_cast<size_t>(std::max<ssize_t>(length, 0))});
}

}  // namespace holdfast
