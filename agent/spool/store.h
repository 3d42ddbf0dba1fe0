// The tables of one database, on disk or in memory. It holds no policy.
//
// After a failure, reads find nothing and writes do nothing: see Database.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/spool/database.h"
#include "agent/spool/records.h"
#include "agent/spool/sealer.h"

namespace holdfast::spool {

class Store {
 public:
  static constexpr std::int64_t kFormatVersion = 1;
  static constexpr const char* kInMemory = ":memory:";

  struct Options {
    std::string path;
    std::string vfs;
    std::string boot_id;
    Moment now;
    bool salvage = false;  // Change nothing in the file.
  };
  using Filter = std::function<bool(const Envelope&)>;

  // Makes the tables if there are none; otherwise writes nothing. Check failure().
  Store(const Options& options, Sealer sealer);

  [[nodiscard]] const std::optional<Failure>& failure() const { return database_.failure(); }
  void clear_failure() { database_.clear_failure(); }
  void drop_cached_pages() { database_.drop_cached_pages(); }
  // Leaves the files as they are when this object goes.
  void abandon() { database_.checkpoint_on_close(false); }
  [[nodiscard]] const Summary& summary_at_open() const { return summary_at_open_; }
  // False if the first release made the store, or has moved `complete_since` since.
  [[nodiscard]] bool knew_its_start() const { return knew_its_start_; }

  // Without `sync` the commit survives this process but not the machine.
  void begin(bool sync);
  // Rolls back instead, and returns false, if anything has failed.
  [[nodiscard]] bool commit(const Summary& summary, Uptime now);

  [[nodiscard]] std::optional<JobRecord> find_job(const JobKey& key);
  [[nodiscard]] std::optional<JobKey> find_key(const std::string& jid);
  void put_job(const JobRecord& job);
  void each_job(const std::function<void(JobRecord)>& visit);
  [[nodiscard]] std::vector<JobRecord> unfinished_jobs();
  // Returns when the newest of the jobs that it forgot was accepted.
  std::optional<std::int64_t> forget_jobs(Uptime now);
  [[nodiscard]] std::int64_t job_count();

  [[nodiscard]] std::optional<Envelope> find_envelope(std::int64_t id);
  // An envelope that is already there keeps its destination and size.
  void put_envelope(const Envelope& envelope);
  [[nodiscard]] std::vector<Envelope> select(const Selection& selection, std::size_t limit,
                                             const Filter& wanted);
  void put_body(const Envelope& envelope, Source body);
  [[nodiscard]] bool has_body(std::int64_t id);
  [[nodiscard]] std::optional<std::string> body(const Envelope& envelope);
  void remove_message(std::int64_t id);
  [[nodiscard]] std::vector<Backlog> backlogs();

 private:
  void create_tables(const Options& options);
  void read_summary(const Options& options);
  void read_start(const Options& options);
  [[nodiscard]] JobRecord job_from(const Database::Row& row);
  void each_job(const char* sql, Database::Parameters parameters,
                const std::function<void(JobRecord)>& visit);
  [[nodiscard]] Envelope envelope_from(const Database::Row& row) const;
  [[nodiscard]] std::optional<std::int64_t> stored(std::optional<Uptime> time) const;
  [[nodiscard]] std::optional<Uptime> loaded(std::optional<std::int64_t> time) const;

  Database database_;
  Sealer sealer_;
  // Of unfinished jobs. The job layer holds the same bytes, and a read would make a second copy.
  std::map<JobKey, Value> large_loads_;
  std::string boot_id_;
  // Stored times count the milliseconds that the machine has run since the store was made, plus
  // the uptime then. This is that count at the moment of this boot.
  std::int64_t boot_ms_ = 0;
  Summary summary_at_open_;
  bool knew_its_start_ = false;
  std::optional<bool> syncing_;
  std::int64_t changes_at_begin_ = 0;
};

}  // namespace holdfast::spool
