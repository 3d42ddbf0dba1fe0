// For unit tests: a SQLite file system, laid over the real one, that can fail any operation and
// can say what a power cut would leave on the disk.
#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/backoff.h"

namespace holdfast::spool {

class TestVfs {
 public:
  static constexpr const char* kName = "test";
  enum class Operation : std::uint8_t { kOpen, kDelete, kRead, kSize, kWrite, kTruncate, kSync };

  TestVfs();
  ~TestVfs();
  TestVfs(const TestVfs&) = delete;
  TestVfs& operator=(const TestVfs&) = delete;

  // Each file by path: what was synced, and each sector written since with the chance `survival`.
  [[nodiscard]] std::map<std::string, std::string> after_power_cut(Random& random,
                                                                   double survival) const;
  // From now on writes fail and reads work, or all is well again.
  void fill_disk() {
    before = [](Operation operation) {
      return operation == Operation::kWrite ? SQLITE_FULL : SQLITE_OK;
    };
  }
  void mend() { before = nullptr; }

  // Called before each operation, which fails unless this gives SQLITE_OK.
  std::function<int(Operation)> before;

 private:
  struct Change {
    std::size_t offset = 0;
    std::optional<std::string> bytes;  // None for a truncation.
  };
  struct Image {
    std::string synced;
    std::vector<Change> unsynced;
  };
  struct File;

  static void apply(const Change& change, std::string& content);
  static int open(sqlite3_vfs* vfs, const char* path, sqlite3_file* file, int flags, int* granted);
  static int remove(sqlite3_vfs* vfs, const char* path, int sync);
  [[nodiscard]] int permit(Operation operation) const {
    return before ? before(operation) : SQLITE_OK;
  }

  sqlite3_vfs* real_ = sqlite3_vfs_find(nullptr);
  sqlite3_vfs vfs_ = *real_;
  std::map<std::string, Image> images_;
};

}  // namespace holdfast::spool
