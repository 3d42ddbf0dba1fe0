// The directory in which jobs' processes leave their results. It is read and emptied off the loop.
//
// A process writes `<uid>.tmp`, syncs it and renames it to `<uid>.result`. The file is one
// MessagePack map: `version`; `job`, the ledger's key or nil; `attempt`; `master`, the one that
// asked or nil; `minion`, the id that it ran under; and either `load`, the return, or `state`:
// "silent", "parked", "unbegun", or "failed" with a `problem` and the load as `published`.
// A return that stands in for the job's own has a `reason`: "timed_out" or "out_of_memory".
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "agent/jobs/lifecycle.h"
#include "agent/wire/msgpack.h"
#include "base/io/file_watch.h"
#include "base/io/mailbox.h"

namespace holdfast::jobs {

// `content` is as in a file.
[[nodiscard]] Report report_from(std::string uid, Value content);

// The id may change while a job runs.
[[nodiscard]] bool is_of_another_minion(const Value& content, std::string_view id);

class ResultFiles {
 public:
  // While the spool is not durable, no more files are kept for a restart than this.
  static constexpr size_t kMostKeptFiles = 1000;
  static constexpr size_t kMostKeptBytes = size_t{256} << 20U;

  struct Callbacks {
    std::function<void(Report)> on_report;
    // The size of the largest file to take now. A larger one is safe where it is, and waits.
    std::function<size_t()> room;
  };

  ResultFiles(io::Loop& loop, std::string directory, wire::Limits limits, Callbacks callbacks,
              std::string minion_id);
  ResultFiles(const ResultFiles&) = delete;
  ResultFiles& operator=(const ResultFiles&) = delete;

  // Reports each file that is there, and from now on each that comes, once.
  void start();
  // Calls back when no file that may be this job's, and was there at this call, is left unread.
  void when_read(Key key, std::function<void()> then);
  // For a file whose content is stored elsewhere now. It stays until that is `durable`.
  void release(const std::string& uid, bool durable);
  [[nodiscard]] bool awaits_disk() const { return !awaiting_disk_.empty(); }
  void discard(const std::string& uid);

 private:
  struct Pass;
  struct Waiter {
    Key key;
    std::function<void()> then;
  };

  void look();
  void conclude(Pass& pass, std::vector<Waiter> waiters);

  std::string directory_;
  wire::Limits limits_;
  Callbacks callbacks_;
  std::string minion_id_;
  bool started_ = false;
  bool looking_ = false;
  bool look_again_ = false;
  bool watching_ = false;
  bool tidied_ = false;
  std::map<std::string, size_t> taken_;         // With their sizes.
  std::map<std::string, MonoTime> unreadable_;  // Since when.
  std::string large_in_memory_;                 // One at a time bounds the memory.
  std::deque<std::string> awaiting_disk_;
  size_t awaiting_bytes_ = 0;
  std::vector<std::string> to_remove_;
  std::vector<Waiter> waiters_;
  io::Mailbox mailbox_;
  io::DirectoryWatch arrivals_;
  io::Timer retry_;
};

}  // namespace holdfast::jobs
