// One store that keeps working when its disk does not.
//
// Durable: everything is in the database on disk. Degraded: a write has failed, so changes go to a
// second store in memory, which is laid over whatever the disk still lets us read. recover() moves
// them to disk in one transaction. A damaged file is set aside, and what it yields is copied.
//
// The empty file `ledger-complete` says that the ledger on disk has every job. It is removed, which
// a full disk allows, before a job is begun in memory alone. A start that finds it missing doubts
// the MissedJobs; without that list, it trusts the ledger only from then on. Renamed to
// `ledger-interrupted`, it still vouches for the jobs that wait.
//
// A read-only file system lets none of that be changed. Then `ledger-incomplete` in the run
// directory overrules it until the machine restarts, with MissedJobs of its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "agent/spool/missed_jobs.h"
#include "agent/spool/records.h"
#include "agent/spool/store.h"
#include "base/time.h"

namespace holdfast::spool {

// Why a message was given up. These words reach `status`, the metrics and the master.
namespace drop_reason {
inline constexpr std::string_view kExpired = "expired";
inline constexpr std::string_view kFull = "full";
inline constexpr std::string_view kTooLarge = "too_large";
inline constexpr std::string_view kUnsendable = "unsendable";
inline constexpr std::string_view kUnreadable = "unreadable";
inline constexpr std::string_view kDamaged = "damaged";
inline constexpr std::string_view kOperator = "operator";
}  // namespace drop_reason

// For a start, before any Storage is open: salt-minion may have run jobs that the ledger never saw,
// and parked ones. Those that wait were ours alone, and still run. False if there was no complete
// ledger.
bool declare_ledger_interrupted(const std::string& directory);
// Nothing if there is no database.
[[nodiscard]] std::optional<WallTime> last_written(const std::string& directory);

class Storage {
 public:
  struct Options {
    std::string directory;
    std::string boot_id;
    std::function<Moment()> clock;
    std::string vfs;  // Empty for the system's.
    std::string run_directory{};
  };

  explicit Storage(Options options);

  // Runs `work`, which may use everything below, as one transaction. If the disk fails it is undone
  // and runs again in memory, so it must have no other effect than to assign its results.
  // Returns durable().
  bool transact(bool sync, const std::function<void()>& work);
  void recover();

  [[nodiscard]] bool durable() const { return memory_ == nullptr; }
  void drop_cached_pages() {
    if (disk_ && durable()) disk_->drop_cached_pages();
  }
  [[nodiscard]] const std::string& problem() const { return problem_; }
  [[nodiscard]] const std::vector<std::string>& set_aside_files() const { return set_aside_; }
  // What this transaction has not found may be there after all.
  [[nodiscard]] bool read_failed() const { return disk_ && disk_->failure(); }

  [[nodiscard]] const Moment& now() const { return now_; }
  [[nodiscard]] Summary& summary() { return summary_; }

  [[nodiscard]] std::optional<JobRecord> find_job(const JobKey& key);
  // Any one with that jid.
  [[nodiscard]] std::optional<JobRecord> find_jid(const std::string& jid);
  void put_job(const JobRecord& job);
  // The disk has this job as one that waits, and would say so after a reboot whatever we do now.
  [[nodiscard]] bool would_start_again(const JobKey& key);
  [[nodiscard]] std::vector<JobRecord> unfinished_jobs();
  std::optional<std::int64_t> forget_jobs();
  [[nodiscard]] std::int64_t job_count();

  // Gives the envelope its id and size.
  void add_message(Envelope& envelope, Source body);
  [[nodiscard]] std::optional<Envelope> find_envelope(std::int64_t id);
  [[nodiscard]] std::vector<Envelope> select(const Selection& selection, std::size_t limit,
                                             const Store::Filter& wanted = {});
  [[nodiscard]] std::optional<std::string> body(const Envelope& envelope);
  // These three take an envelope that was read in this transaction.
  void update_envelope(const Envelope& envelope);
  void remove_message(const Envelope& envelope);
  void drop_message(const Envelope& envelope, std::string_view reason);
  // Logs and counts the loss of a message that was never stored.
  void count_drop(const Envelope& envelope, std::string_view reason);
  [[nodiscard]] std::vector<Backlog> backlogs();

  // The bytes of the messages that are in memory alone, and which those are.
  [[nodiscard]] std::int64_t unsaved_bytes() const { return unsaved_bytes_; }
  [[nodiscard]] std::optional<Envelope> cheapest_unsaved(const Store::Filter& wanted);

 private:
  [[nodiscard]] Store& writable() { return memory_ ? *memory_ : *disk_; }
  [[nodiscard]] Store::Options store_options(const std::string& path) const;
  [[nodiscard]] std::optional<Failure> open_disk();
  [[nodiscard]] bool attempt(Store& store, bool sync, const std::function<void()>& work);
  void degrade(const Failure& failure);
  void set_aside(const std::string& why);
  void salvage(const std::string& damaged);
  void distrust_ledger();
  void distrust_job(JobRecord job);
  void forget_what_was_missed();
  void heed_run_directory();
  void list_in_run_directory(const JobKey& key);
  [[nodiscard]] bool disk_misleads() const { return marked_complete_ || missed_.misleads(); }
  void mark_ledger_complete(bool complete);
  void set_complete_mark(bool complete);
  void hide_on_disk(const Envelope& envelope);
  void log_drops();

  Options options_;
  Moment now_;
  Summary summary_;
  MissedJobs missed_;
  std::optional<MissedJobs> missed_in_run_;  // While `ledger-incomplete` is there.
  std::set<JobKey> missed_before_;  // By an earlier daemon. If there are any, it missed no others.
  std::unique_ptr<Store> disk_;     // Null while it cannot be opened.
  std::unique_ptr<Store> memory_;   // Null while durable.
  // Messages on disk that are gone, or whose envelope in memory is newer.
  std::unordered_set<std::int64_t> hidden_;
  std::vector<Backlog> hidden_backlogs_;
  std::int64_t unsaved_bytes_ = 0;

  bool summary_read_ = false;
  bool marked_complete_ = false;
  bool marked_interrupted_ = false;
  bool must_distrust_ = false;
  std::optional<std::string> to_salvage_;
  std::string problem_;
  std::vector<std::string> set_aside_;
  std::vector<std::string> drop_lines_;
  std::int64_t drops_in_transaction_ = 0;
};

}  // namespace holdfast::spool
