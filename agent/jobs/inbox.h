// The directory in which jobs' processes leave their results.
//
// A process writes `<uid>.tmp`, syncs it and renames it to `<uid>.result`. The file is one
// MessagePack map: `version`; `job`, the ledger's key or nil; `master`, the one that asked or nil;
// and either `load`, the return, or `state`, which is "parked" or "silent".
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "base/io/file_watch.h"
#include "base/io/mailbox.h"
#include "base/result.h"
#include "base/value.h"

namespace holdfast::jobs {

class Inbox {
 public:
  // A file that is damaged or past the limits comes as `job` and `unreadable`, which says why.
  using OnResult = std::function<void(const std::string& uid, Value content)>;

  Inbox(io::Loop& loop, std::string directory, OnResult on_result);
  Inbox(const Inbox&) = delete;
  Inbox& operator=(const Inbox&) = delete;

  // Passes on each file that is there, and from now on each that comes, once. Calls `then`, perhaps
  // at once, when none that was there is left.
  void collect(std::function<void()> then = {});
  // For a result that is stored elsewhere now. Its file stays until that is `durable`.
  void release(const std::string& uid, bool durable);
  void discard(const std::string& uid);

 private:
  void watch();
  void read(const std::string& uid);
  void pass_on_result(const std::string& uid, Result<Value> content);
  void set_aside(const std::string& uid, const std::string& reason);
  void remove_abandoned_drafts() const;
  [[nodiscard]] std::string path_of(const std::string& uid) const;

  std::string directory_;
  OnResult on_result_;
  io::Mailbox mailbox_;
  io::DirectoryWatch arrivals_;
  io::Timer rescan_;
  io::Timer shortage_;  // Runs while descriptors or memory have run out: results may lie unread.
  std::set<std::string> taken_;
  std::vector<std::string> awaiting_disk_;
  bool reading_ = false;  // A large file, on another thread. One at a time bounds the memory.
  std::vector<std::function<void()>> waiters_;
};

}  // namespace holdfast::jobs
