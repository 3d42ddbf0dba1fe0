#include "agent/spool/test_vfs.h"

#include <algorithm>
#include <utility>

namespace holdfast::spool {
namespace {

constexpr std::size_t kSectorBytes = 512;

}  // namespace

// SQLite allocates this, and the real file system's own state right behind it.
struct TestVfs::File {
  static File& of(sqlite3_file* file) { return *reinterpret_cast<File*>(file); }
  static sqlite3_file* real(sqlite3_file* file) {
    return reinterpret_cast<sqlite3_file*>(&of(file) + 1);
  }
  static const sqlite3_io_methods& methods(sqlite3_file* file) { return *real(file)->pMethods; }

  static int read(sqlite3_file* file, void* out, int size, sqlite3_int64 offset) {
    if (const int code = of(file).owner->permit(Operation::kRead)) return code;
    return methods(file).xRead(real(file), out, size, offset);
  }
  static int write(sqlite3_file* file, const void* data, int size, sqlite3_int64 offset) {
    if (const int code = of(file).owner->permit(Operation::kWrite)) return code;
    const std::string bytes(static_cast<const char*>(data), size);
    for (std::size_t done = 0; done < bytes.size();) {
      const std::size_t length = kSectorBytes - (offset + done) % kSectorBytes;
      of(file).image->unsynced.push_back({offset + done, bytes.substr(done, length)});
      done += length;
    }
    return methods(file).xWrite(real(file), data, size, offset);
  }
  static int truncate(sqlite3_file* file, sqlite3_int64 size) {
    if (const int code = of(file).owner->permit(Operation::kTruncate)) return code;
    of(file).image->unsynced.push_back({static_cast<std::size_t>(size), std::nullopt});
    return methods(file).xTruncate(real(file), size);
  }
  static int sync(sqlite3_file* file, int /*flags*/) {
    if (const int code = of(file).owner->permit(Operation::kSync)) return code;
    Image& synced = *of(file).image;
    for (const Change& change : std::exchange(synced.unsynced, {})) apply(change, synced.synced);
    return SQLITE_OK;
  }
  static int size(sqlite3_file* file, sqlite3_int64* out) {
    if (const int code = of(file).owner->permit(Operation::kSize)) return code;
    return methods(file).xFileSize(real(file), out);
  }

  sqlite3_file base;
  TestVfs* owner;
  Image* image;
};

TestVfs::TestVfs() {
  vfs_.zName = kName;
  vfs_.szOsFile += sizeof(File);
  vfs_.pAppData = this;
  vfs_.xOpen = &open;
  vfs_.xDelete = &remove;
  sqlite3_vfs_register(&vfs_, 0);
}

TestVfs::~TestVfs() { sqlite3_vfs_unregister(&vfs_); }

void TestVfs::apply(const Change& change, std::string& content) {
  if (!change.bytes) {
    content.resize(change.offset);
    return;
  }
  content.resize(std::max(content.size(), change.offset + change.bytes->size()));
  content.replace(change.offset, change.bytes->size(), *change.bytes);
}

int TestVfs::open(sqlite3_vfs* vfs, const char* path, sqlite3_file* file, int flags, int* granted) {
  using Handle = sqlite3_file*;
  static constexpr sqlite3_io_methods kMethods{
      .iVersion = 1,
      .xClose = [](Handle f) { return File::methods(f).xClose(File::real(f)); },
      .xRead = &File::read,
      .xWrite = &File::write,
      .xTruncate = &File::truncate,
      .xSync = &File::sync,
      .xFileSize = &File::size,
      .xLock = [](Handle f, int level) { return File::methods(f).xLock(File::real(f), level); },
      .xUnlock = [](Handle f, int level) { return File::methods(f).xUnlock(File::real(f), level); },
      .xCheckReservedLock =
          [](Handle f, int* out) {
            return File::methods(f).xCheckReservedLock(File::real(f), out);
          },
      .xFileControl = [](Handle, int, void*) { return SQLITE_NOTFOUND; },
      .xSectorSize = [](Handle f) { return File::methods(f).xSectorSize(File::real(f)); },
      .xDeviceCharacteristics =
          [](Handle f) { return File::methods(f).xDeviceCharacteristics(File::real(f)); },
  };
  TestVfs& self = *static_cast<TestVfs*>(vfs->pAppData);
  file->pMethods = nullptr;
  if (const int code = self.permit(Operation::kOpen)) return code;
  if (const int code = self.real_->xOpen(self.real_, path, File::real(file), flags, granted)) {
    return code;
  }
  File::of(file) = {{&kMethods}, &self, &self.images_[path]};
  return SQLITE_OK;
}

int TestVfs::remove(sqlite3_vfs* vfs, const char* path, int /*sync*/) {
  TestVfs& self = *static_cast<TestVfs*>(vfs->pAppData);
  if (const int code = self.permit(Operation::kDelete)) return code;
  self.images_[path] = {};
  return self.real_->xDelete(self.real_, path, 0);
}

std::map<std::string, std::string> TestVfs::after_power_cut(Random& random, double survival) const {
  std::map<std::string, std::string> files;
  for (const auto& [path, image] : images_) {
    std::string content = image.synced;
    for (const Change& change : image.unsynced) {
      if (random.chance(survival)) apply(change, content);
    }
    files[path] = std::move(content);
  }
  return files;
}

}  // namespace holdfast::spool
