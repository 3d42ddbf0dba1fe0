// Blocking file operations. Those that sync belong on another thread than the loop's.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace holdfast {

class UniqueFd {
 public:
  UniqueFd() = default;
  explicit UniqueFd(int fd) : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(other.release()) {}
  UniqueFd& operator=(UniqueFd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~UniqueFd() { reset(); }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1);

 private:
  int fd_ = -1;
};

// The error's code is ENOENT for a missing file, EFBIG for one past the limit.
[[nodiscard]] Result<std::string> read_file(const std::string& path, size_t max_bytes);
[[nodiscard]] Result<> write_all(int fd, std::string_view bytes);
// Writes beside the path, syncs and renames: after any crash the file is old or new, and whole.
[[nodiscard]] Result<> replace_file(const std::string& path, std::string_view bytes, mode_t mode);
// The same, but fails with EEXIST where another writer came first.
[[nodiscard]] Result<> create_file(const std::string& path, std::string_view bytes, mode_t mode);
// Missing parents get 0755; a directory that exists keeps its mode.
[[nodiscard]] Result<> make_directories(const std::string& path, mode_t mode);
[[nodiscard]] Result<> sync_directory(const std::string& path);
// Names in byte order, without "." and "..".
[[nodiscard]] Result<std::vector<std::string>> list_directory(const std::string& path);
[[nodiscard]] bool path_exists(const std::string& path);
[[nodiscard]] std::optional<WallTime> modified_at(const std::string& path);
[[nodiscard]] std::string parent_directory(std::string_view path);
// The directory that holds the running program, also after an upgrade has replaced its file.
[[nodiscard]] std::string program_directory();

}  // namespace holdfast
