#include "agent/spool/store.h"

#include <utility>

#include "agent/spool/message.h"
#include "agent/wire/msgpack.h"

namespace holdfast::spool {
namespace {

using Blob = Database::Blob;
using Row = Database::Row;

// Bodies have a table of their own, so that changing an envelope never rewrites a large result.
// Triggers keep the counts, so that neither a start nor a limit has to read every row.
constexpr const char* kSchema = R"(
CREATE TABLE summary(
  boot_id TEXT NOT NULL, boot_ms INTEGER NOT NULL, clock_ms INTEGER NOT NULL,
  commits INTEGER NOT NULL, next_id INTEGER NOT NULL, complete_since INTEGER NOT NULL,
  jobs INTEGER NOT NULL);
CREATE TABLE jobs(
  jid TEXT NOT NULL, digest TEXT NOT NULL, state INTEGER NOT NULL, grp TEXT NOT NULL,
  master TEXT NOT NULL, accepted_unix INTEGER NOT NULL, forget_at INTEGER,
  process BLOB NOT NULL, load BLOB NOT NULL, UNIQUE(jid, digest));
CREATE INDEX jobs_by_end ON jobs(forget_at);
CREATE TRIGGER job_added AFTER INSERT ON jobs WHEN new.jid != ''
  BEGIN UPDATE summary SET jobs = jobs + 1; END;
CREATE TRIGGER job_forgotten AFTER DELETE ON jobs WHEN old.jid != ''
  BEGIN UPDATE summary SET jobs = jobs - 1; END;
CREATE TABLE outbox(
  id INTEGER PRIMARY KEY, uid TEXT NOT NULL, kind INTEGER NOT NULL, worth INTEGER NOT NULL,
  grp TEXT NOT NULL, master TEXT NOT NULL, chain TEXT NOT NULL, subject TEXT NOT NULL,
  created INTEGER NOT NULL, created_unix INTEGER NOT NULL, size INTEGER NOT NULL,
  refusals INTEGER NOT NULL, retry_at INTEGER, copy_at INTEGER);
CREATE INDEX outbox_by_retry ON outbox(grp, master, retry_at);
CREATE INDEX outbox_by_copy ON outbox(grp, master, copy_at) WHERE copy_at IS NOT NULL;
CREATE INDEX outbox_by_chain ON outbox(chain);
CREATE INDEX outbox_by_worth ON outbox(worth);
CREATE TABLE bodies(id INTEGER PRIMARY KEY, sealed BLOB NOT NULL);
CREATE TABLE backlogs(
  grp TEXT, master TEXT, messages INTEGER NOT NULL, bytes INTEGER NOT NULL,
  PRIMARY KEY(grp, master)) WITHOUT ROWID;
CREATE TRIGGER message_added AFTER INSERT ON outbox BEGIN
  INSERT INTO backlogs VALUES(new.grp, new.master, 1, new.size)
    ON CONFLICT(grp, master) DO UPDATE SET messages = messages + 1, bytes = bytes + new.size; END;
CREATE TRIGGER message_removed AFTER DELETE ON outbox BEGIN
  UPDATE backlogs SET messages = messages - 1, bytes = bytes - old.size
    WHERE grp = old.grp AND master = old.master;
  DELETE FROM bodies WHERE id = old.id; END;
CREATE TABLE drops(
  grp TEXT, reason TEXT, total INTEGER NOT NULL, unreported INTEGER NOT NULL,
  unreported_bytes INTEGER NOT NULL, unreported_jids TEXT NOT NULL,
  PRIMARY KEY(grp, reason)) WITHOUT ROWID;
)";

// The first release neither makes this table nor minds it. Its one row holds only for as long as
// the summary has the same `complete_since`.
constexpr const char* kStartTable =
    "CREATE TABLE IF NOT EXISTS ledger_start(id INTEGER PRIMARY KEY,"
    " complete_since INTEGER NOT NULL, unix_seconds INTEGER NOT NULL,"
    " no_later_than INTEGER NOT NULL, may_move_forward INTEGER NOT NULL)";

// One process owns the file, which also spares the write-ahead log its mapped index: a write to a
// mapping on a full disk is a SIGBUS. What is deleted was sealed, so it need not be overwritten.
constexpr const char* kSettings =
    "PRAGMA locking_mode = EXCLUSIVE; PRAGMA cache_size = -192; PRAGMA temp_store = MEMORY;"
    "PRAGMA secure_delete = OFF; PRAGMA cell_size_check = ON;"
    "PRAGMA wal_autocheckpoint = 500; PRAGMA journal_size_limit = 4194304;";

constexpr std::size_t kLargeLoadBytes = std::size_t{256} << 10U;

// Selecting the load would have SQLite copy it.
#define HOLDFAST_SELECT_JOBS                                                                  \
  "SELECT jid, digest, state, grp, master, accepted_unix, forget_at, process, length(load), " \
  "rowid FROM jobs "

std::string job_label(const JobKey& key) { return "job " + key.text(); }
std::string body_label(const Envelope& envelope) { return "message " + envelope.uid; }

}  // namespace

Store::Store(const Options& options, Sealer sealer)
    : database_(options.path, options.vfs), sealer_(std::move(sealer)), boot_id_(options.boot_id) {
  database_.script(kSettings);
  const std::int64_t version = database_.integer("PRAGMA user_version");
  if (version > kFormatVersion) {
    database_.fail({Failure::Kind::kNewerFormat, "it has format " + std::to_string(version) +
                                                     " and this holdfast reads " +
                                                     std::to_string(kFormatVersion)});
  } else if (version == 0 && !options.salvage) {
    create_tables(options);
  }
  read_summary(options);
  if (!options.salvage) read_start(options);
  if (!failure() && !options.salvage) database_.checkpoint_on_close(true);
}

void Store::create_tables(const Options& options) {
  database_.script("PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL");
  begin(true);
  database_.script(kSchema);
  database_.script("PRAGMA user_version = " + std::to_string(kFormatVersion));
  database_.run("INSERT INTO summary VALUES(?, 0, ?, 0, 1, ?, 0)",
                {boot_id_, std::int64_t{options.now.uptime.count()}, options.now.unix_seconds});
  database_.run("COMMIT");
  database_.rollback();
}

void Store::read_summary(const Options& options) {
  bool found = false;
  database_.query("SELECT boot_id, boot_ms, clock_ms, next_id, complete_since FROM summary", {},
                  [&](const Row& row) {
                    const std::int64_t last_commit = row.integer(2);
                    const bool same_boot =
                        row.bytes(0) == boot_id_ &&
                        row.integer(1) + options.now.uptime.count() >= last_commit;
                    // How long the machine was off is known only to a clock that may be wrong:
                    // count nothing.
                    boot_ms_ = same_boot ? row.integer(1) : last_commit;
                    summary_at_open_.next_id = row.integer(3);
                    summary_at_open_.complete_since = row.integer(4);
                    found = true;
                    return false;
                  });
  if (!found) database_.fail({Failure::Kind::kDamaged, "its summary is missing"});
  database_.query("SELECT * FROM drops", {}, [this](const Row& row) {
    summary_at_open_.drops[{row.text(0), row.text(1)}] = {row.integer(2), row.integer(3),
                                                          row.integer(4), row.text(5)};
    return true;
  });
}

void Store::read_start(const Options& options) {
  LedgerStart& start = summary_at_open_.start;
  start = {summary_at_open_.complete_since, options.now.uptime};
  if (database_.integer("SELECT 1 FROM sqlite_master WHERE name = 'ledger_start'") == 0) return;
  database_.query(
      "SELECT * FROM ledger_start WHERE complete_since = ?", {summary_at_open_.complete_since},
      [&](const Row& row) {
        start = {row.integer(2), Uptime(row.integer(3) - boot_ms_), row.integer(4) != 0};
        knew_its_start_ = true;
        return false;
      });
}

void Store::begin(bool sync) {
  if (syncing_ != sync) {
    database_.script(sync ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
    if (!failure()) syncing_ = sync;
  }
  database_.run("BEGIN");
  if (!failure()) changes_at_begin_ = database_.total_changes();
}

bool Store::commit(const Summary& summary, Uptime now) {
  // SQLite syncs only a commit that changed a page. Counting commits makes sure that this one
  // does, so "durable" also covers what it merely read from an earlier, unsynced commit.
  if (!failure() && (syncing_ == true || database_.total_changes() != changes_at_begin_)) {
    database_.run(
        "UPDATE summary SET boot_id = ?, boot_ms = ?, clock_ms = ?, commits = commits + 1,"
        " next_id = ?, complete_since = ?",
        {boot_id_, boot_ms_, stored(now), summary.next_id, summary.complete_since});
    database_.run(kStartTable);
    const LedgerStart& start = summary.start;
    database_.run(
        "INSERT INTO ledger_start VALUES(1, ?1, ?2, ?3, ?4) ON CONFLICT(id) DO UPDATE SET"
        " complete_since = ?1, unix_seconds = ?2, no_later_than = ?3, may_move_forward = ?4"
        " WHERE (complete_since, unix_seconds, no_later_than, may_move_forward)"
        " != (?1, ?2, ?3, ?4)",
        {summary.complete_since, start.unix_seconds, stored(start.no_later_than),
         std::int64_t{start.may_move_forward ? 1 : 0}});
    for (const auto& [key, count] : summary.drops) {
      database_.run(
          "INSERT INTO drops VALUES(?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT(grp, reason) DO UPDATE SET"
          " total = ?3, unreported = ?4, unreported_bytes = ?5, unreported_jids = ?6"
          " WHERE total != ?3 OR unreported != ?4",
          {key.first, key.second, count.total, count.unreported, count.unreported_bytes,
           count.unreported_jids});
    }
  }
  database_.run("COMMIT");
  database_.rollback();
  return !failure();
}

JobRecord Store::job_from(const Row& row) {
  JobRecord job;
  job.key = {row.text(0), row.text(1)};
  job.state = static_cast<JobState>(row.integer(2));
  job.origin = {row.text(3), row.text(4)};
  job.accepted_unix = row.integer(5);
  job.forget_at = loaded(row.nullable(6));
  job.process = row.text(7);
  if (row.integer(8) == 0) return job;
  if (const auto held = large_loads_.find(job.key); held != large_loads_.end()) {
    job.load = held->second;
    return job;
  }
  auto packed =
      sealer_.unseal(database_.read({"jobs", "load", row.integer(9)}), job_label(job.key));
  const bool large = packed && packed->size() >= kLargeLoadBytes;
  if (Result<Value> load = unpack_stored(std::move(packed).value_or(""))) {
    if (large) large_loads_.emplace(job.key, *load);
    job.load = std::move(*load);
  }
  return job;
}

void Store::each_job(const char* sql, Database::Parameters parameters,
                     const std::function<void(JobRecord)>& visit) {
  database_.query(sql, parameters, [&](const Row& row) {
    JobRecord job = job_from(row);
    if (!failure()) visit(std::move(job));
    return true;
  });
}

std::optional<JobRecord> Store::find_job(const JobKey& key) {
  std::optional<JobRecord> job;
  each_job(HOLDFAST_SELECT_JOBS "WHERE jid = ? AND digest = ?", {key.jid, key.digest},
           [&job](JobRecord found) { job = std::move(found); });
  return job;
}

std::optional<JobKey> Store::find_key(const std::string& jid) {
  std::optional<JobKey> key;
  database_.query("SELECT digest FROM jobs WHERE jid = ?", {jid}, [&](const Row& row) {
    key = JobKey{jid, row.text(0)};
    return false;
  });
  return key;
}

void Store::put_job(const JobRecord& job) {
  Source sealed =
      job.load ? sealer_.seal(wire::pack_lazily(*job.load), job_label(job.key)) : Source();
  large_loads_.erase(job.key);
  if (job.load && sealed.size() >= kLargeLoadBytes) large_loads_.emplace(job.key, *job.load);
  const std::int64_t changes = database_.total_changes();
  database_.run(
      "INSERT INTO jobs VALUES(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, zeroblob(?9)) ON CONFLICT(jid, "
      "digest)"
      " DO UPDATE SET state = ?3, grp = ?4, master = ?5, forget_at = ?7, process = ?8,"
      " load = zeroblob(?9) WHERE forget_at IS NULL OR length(process) > 0",
      {job.key.jid, job.key.digest, static_cast<std::int64_t>(job.state), job.origin.group,
       job.origin.master, job.accepted_unix, stored(job.forget_at), Blob{job.process},
       static_cast<std::int64_t>(sealed.size())});
  if (sealed.empty() || database_.total_changes() == changes) return;
  const std::int64_t row = database_.integer("SELECT rowid FROM jobs WHERE jid = ? AND digest = ?",
                                             {job.key.jid, job.key.digest});
  database_.write({"jobs", "load", row}, std::move(sealed));
}

void Store::each_job(const std::function<void(JobRecord)>& visit) {
  each_job(HOLDFAST_SELECT_JOBS "ORDER BY rowid", {}, visit);
}

std::vector<JobRecord> Store::unfinished_jobs() {
  std::vector<JobRecord> jobs;
  each_job(HOLDFAST_SELECT_JOBS "WHERE forget_at IS NULL ORDER BY rowid", {},
           [&jobs](JobRecord job) { jobs.push_back(std::move(job)); });
  return jobs;
}

std::optional<std::int64_t> Store::forget_jobs(Uptime now) {
  std::optional<std::int64_t> newest;
  database_.query("SELECT max(accepted_unix) FROM jobs WHERE forget_at <= ? AND jid != ''",
                  {stored(now)}, [&newest](const Row& row) {
                    newest = row.nullable(0);
                    return false;
                  });
  database_.run("DELETE FROM jobs WHERE forget_at <= ?", {stored(now)});
  return newest;
}

std::int64_t Store::job_count() { return database_.integer("SELECT jobs FROM summary"); }

Envelope Store::envelope_from(const Row& row) const {
  return {.id = row.integer(0),
          .uid = row.text(1),
          .kind = static_cast<Kind>(row.integer(2)),
          .priority = static_cast<Priority>(row.integer(3)),
          .to = {row.text(4), row.text(5)},
          .chain = row.text(6),
          .subject = row.text(7),
          .created = {Uptime(row.integer(8) - boot_ms_), row.integer(9)},
          .size = row.integer(10),
          .refusals = row.integer(11),
          .retry_at = loaded(row.nullable(12)),
          .copy_at = loaded(row.nullable(13))};
}

std::optional<Envelope> Store::find_envelope(std::int64_t id) {
  std::optional<Envelope> envelope;
  database_.query("SELECT * FROM outbox WHERE id = ?", {id}, [&](const Row& row) {
    envelope = envelope_from(row);
    return false;
  });
  return envelope;
}

void Store::put_envelope(const Envelope& envelope) {
  database_.run(
      "INSERT INTO outbox VALUES(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14)"
      " ON CONFLICT(id) DO UPDATE SET worth = ?4, refusals = ?12, retry_at = ?13, copy_at = ?14",
      {envelope.id, envelope.uid, static_cast<std::int64_t>(envelope.kind),
       static_cast<std::int64_t>(envelope.priority), envelope.to.group, envelope.to.master,
       envelope.chain, envelope.subject, stored(envelope.created.uptime),
       envelope.created.unix_seconds, envelope.size, envelope.refusals, stored(envelope.retry_at),
       stored(envelope.copy_at)});
}

std::vector<Envelope> Store::select(const Selection& selection, std::size_t limit,
                                    const Filter& wanted) {
  std::vector<Envelope> found;
  const auto collect = [&](const Row& row) {
    Envelope envelope = envelope_from(row);
    if (!wanted || wanted(envelope)) found.push_back(std::move(envelope));
    return found.size() < limit;
  };
  const Destination& to = selection.to;
  switch (selection.order) {
    case Selection::Order::kDue:
      database_.query(
          "SELECT * FROM outbox INDEXED BY outbox_by_retry WHERE grp = ? AND master = ?"
          " ORDER BY retry_at, id",
          {to.group, to.master}, collect);
      break;
    case Selection::Order::kCopyDue:
      database_.query(
          "SELECT * FROM outbox INDEXED BY outbox_by_copy WHERE grp = ? AND master = ?"
          " AND copy_at IS NOT NULL ORDER BY copy_at, id",
          {to.group, to.master}, collect);
      break;
    case Selection::Order::kChain:
      database_.query(
          "SELECT * FROM outbox INDEXED BY outbox_by_chain WHERE chain = ? AND grp = ?"
          " AND master = ? ORDER BY id",
          {selection.chain, to.group, to.master}, collect);
      break;
    case Selection::Order::kOldest:
      database_.query("SELECT * FROM outbox WHERE id > ? ORDER BY id", {selection.after_id},
                      collect);
      break;
    case Selection::Order::kCheapest:
      database_.query("SELECT * FROM outbox INDEXED BY outbox_by_worth ORDER BY worth, id", {},
                      collect);
      break;
  }
  return found;
}

void Store::put_body(const Envelope& envelope, Source body) {
  Source sealed = sealer_.seal(std::move(body), body_label(envelope));
  database_.run("INSERT OR REPLACE INTO bodies VALUES(?, zeroblob(?))",
                {envelope.id, static_cast<std::int64_t>(sealed.size())});
  database_.write({"bodies", "sealed", envelope.id}, std::move(sealed));
}

bool Store::has_body(std::int64_t id) {
  return database_.integer("SELECT 1 FROM bodies WHERE id = ?", {id}) == 1;
}

std::optional<std::string> Store::body(const Envelope& envelope) {
  if (!has_body(envelope.id)) return std::nullopt;
  return sealer_.unseal(database_.read({"bodies", "sealed", envelope.id}), body_label(envelope));
}

void Store::remove_message(std::int64_t id) {
  database_.run("DELETE FROM outbox WHERE id = ?", {id});
}

std::vector<Backlog> Store::backlogs() {
  std::vector<Backlog> found;
  database_.query("SELECT * FROM backlogs WHERE messages > 0", {}, [&found](const Row& row) {
    found.push_back({{row.text(0), row.text(1)}, row.integer(2), row.integer(3)});
    return true;
  });
  return found;
}

std::optional<std::int64_t> Store::stored(std::optional<Uptime> time) const {
  if (!time) return std::nullopt;
  return boot_ms_ + time->count();
}

std::optional<Uptime> Store::loaded(std::optional<std::int64_t> time) const {
  if (!time) return std::nullopt;
  return Uptime(*time - boot_ms_);
}

}  // namespace holdfast::spool
