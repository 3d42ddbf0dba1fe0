#include "agent/spool/storage.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <tuple>
#include <utility>

#include "agent/wire/crypto.h"
#include "agent/wire/msgpack.h"
#include "base/file.h"
#include "base/log.h"

namespace holdfast::spool {
namespace {

constexpr std::string_view kDatabaseFile = "/spool.db";
constexpr std::string_view kCompleteMark = "/ledger-complete";
constexpr std::string_view kInterruptedMark = "/ledger-interrupted";
constexpr std::string_view kIncompleteMark = "/ledger-incomplete";
constexpr std::size_t kDropLinesPerTransaction = 20;
constexpr std::size_t kReportedJidBytes = 2048;
constexpr std::size_t kCopyPage = 256;

Result<> touch_private_file(const std::string& path) {
  if (path_exists(path)) return {};
  const UniqueFd fd(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!fd) return fail_errno("cannot create ", path);
  return sync_directory(parent_directory(path));
}

void add_backlog(std::vector<Backlog>& sum, const Backlog& part) {
  const auto known = std::ranges::find(sum, part.to, &Backlog::to);
  if (known == sum.end()) {
    sum.push_back(part);
    return;
  }
  known->messages += part.messages;
  known->bytes += part.bytes;
}

// The order that Store::select gives, for merging two stores.
std::pair<std::optional<std::int64_t>, std::int64_t> place_in(Selection::Order order,
                                                              const Envelope& envelope) {
  std::optional<Uptime> time;
  if (order == Selection::Order::kDue) time = envelope.retry_at;
  if (order == Selection::Order::kCopyDue) time = envelope.copy_at;
  if (order == Selection::Order::kCheapest)
    return {static_cast<int>(envelope.priority), envelope.id};
  return {time ? std::optional(time->count()) : std::nullopt, envelope.id};
}

// Skips what `from` cannot read.
void copy_contents(Store& from, Store& to) {
  from.each_job([&to](const JobRecord& job) { to.put_job(job); });
  Selection rest;
  while (!to.failure()) {
    from.clear_failure();
    const std::vector<Envelope> page = from.select(rest, kCopyPage, {});
    if (page.empty() || page.back().id <= rest.after_id) return;
    for (const Envelope& envelope : page) {
      from.clear_failure();
      to.put_envelope(envelope);
      if (auto body = from.body(envelope)) to.put_body(envelope, std::move(*body));
    }
    rest.after_id = page.back().id;
  }
}

// True also if it was not there.
bool remove_mark(const std::string& directory, std::string_view mark) {
  if (unlink(cat(directory, mark).c_str()) != 0) return errno == ENOENT;
  std::ignore = sync_directory(directory);
  return true;
}

}  // namespace

bool declare_ledger_interrupted(const std::string& directory) {
  MissedJobs(directory).discard();
  const std::string mark = cat(directory, kCompleteMark);
  if (std::rename(mark.c_str(), cat(directory, kInterruptedMark).c_str()) != 0) {
    return path_exists(mark) && remove_mark(directory, kCompleteMark);
  }
  std::ignore = sync_directory(directory);
  return true;
}

std::optional<WallTime> last_written(const std::string& directory) {
  return std::max(modified_at(cat(directory, kDatabaseFile)),
                  modified_at(cat(directory, kDatabaseFile, "-wal")));
}

Storage::Storage(Options options)
    : options_(std::move(options)), now_(options_.clock()), missed_(options_.directory) {
  summary_.complete_since = now_.unix_seconds;
  summary_.start = {now_.unix_seconds, now_.uptime, true};
  marked_complete_ = path_exists(cat(options_.directory, kCompleteMark));
  marked_interrupted_ = path_exists(cat(options_.directory, kInterruptedMark));
  must_distrust_ = !marked_complete_;
  if (marked_complete_) {
    missed_.clear();
  } else if (missed_.keys().empty()) {
    missed_.discard();
  }
  missed_before_ = missed_.keys();
  heed_run_directory();
  if (const std::optional<Failure> failure = open_disk()) {
    // Ids that are given out in memory must not meet those of a file that opens or is salvaged
    // later.
    summary_.next_id = now_.unix_seconds * 1'000'000;
    degrade(*failure);
  }
  // The first write shows at once whether the disk takes any.
  transact(true, [] {});
}

bool Storage::transact(bool sync, const std::function<void()>& work) {
  now_ = options_.clock();
  if (durable() && !attempt(*disk_, sync, work)) {
    degrade(Failure(*disk_->failure()));
    // A damaged file may have been replaced by now.
    if (durable() && !attempt(*disk_, sync, work)) {
      degrade({Failure::Kind::kUnavailable, disk_->failure()->message});
    }
  }
  if (!durable()) {
    if (disk_) disk_->clear_failure();
    HOLDFAST_CHECK(attempt(*memory_, false, work));
  }
  log_drops();
  return durable();
}

bool Storage::attempt(Store& store, bool sync, const std::function<void()>& work) {
  const Summary before = summary_;
  drop_lines_.clear();
  drops_in_transaction_ = 0;
  const bool distrust = must_distrust_ && disk_;
  store.begin(sync || distrust);
  if (distrust) distrust_ledger();
  work();
  if (!store.commit(summary_, now_.uptime)) {
    summary_ = before;
    return false;
  }
  if (distrust && !read_failed()) must_distrust_ = false;
  if (durable()) mark_ledger_complete(true);
  return true;
}

void Storage::recover() {
  if (durable()) return;
  now_ = options_.clock();
  std::optional<Failure> failure = disk_ ? disk_->failure() : open_disk();
  if (failure && failure->kind == Failure::Kind::kDamaged) {
    set_aside(failure->message);
    failure = open_disk();
  }
  if (!disk_) {
    problem_ = failure->message;
    return;
  }
  disk_->clear_failure();
  disk_->begin(true);
  if (to_salvage_) salvage(*to_salvage_);
  for (const std::int64_t id : hidden_) {
    if (!memory_->find_envelope(id)) disk_->remove_message(id);
  }
  copy_contents(*memory_, *disk_);
  if (!disk_->commit(summary_, now_.uptime)) {
    problem_ = cat(options_.directory, kDatabaseFile, ": ", disk_->failure()->message);
    if (disk_->failure()->kind == Failure::Kind::kDamaged) set_aside(problem_);
    return;
  }
  memory_.reset();
  hidden_ = {};
  hidden_backlogs_.clear();
  unsaved_bytes_ = 0;
  to_salvage_.reset();
  problem_.clear();
  if (!must_distrust_) mark_ledger_complete(true);
  log::warning("the spool is on disk again");
}

Store::Options Storage::store_options(const std::string& path) const {
  return {.path = path, .vfs = options_.vfs, .boot_id = options_.boot_id, .now = now_};
}

std::optional<Failure> Storage::open_disk() {
  const std::string path = cat(options_.directory, kDatabaseFile);
  // SQLite would make the file readable by all, and gives its log the same mode.
  const Result<> prepared =
      make_directories(options_.directory, 0700).and_then([&] { return touch_private_file(path); });
  if (!prepared) return Failure{Failure::Kind::kUnavailable, prepared.error().message};
  chmod(options_.directory.c_str(), 0700);
  auto sealer = Sealer::open(options_.directory);
  set_aside_.clear();
  for (const auto& name : list_directory(options_.directory).value_or(set_aside_)) {
    if (name.find(".damaged-") != std::string::npos && !name.ends_with("-wal")) {
      set_aside_.push_back(cat(options_.directory, '/', name));
    }
  }
  if (!sealer) return sealer.error();

  auto store = std::make_unique<Store>(store_options(path), std::move(*sealer));
  if (const auto& failure = store->failure()) {
    return Failure{failure->kind, cat(path, ": ", failure->message)};
  }
  if (!std::exchange(summary_read_, true)) {
    const Summary& stored = store->summary_at_open();
    summary_.next_id = std::max(summary_.next_id, stored.next_id);
    summary_.complete_since = stored.complete_since;
    summary_.start = stored.start;
    // The first release may have run since the list was begun, and it keeps none.
    if (must_distrust_ && !store->knew_its_start()) forget_what_was_missed();
    for (const auto& [key, count] : stored.drops) {
      DropCount& sum = summary_.drops[key];
      sum = {sum.total + count.total, sum.unreported + count.unreported,
             sum.unreported_bytes + count.unreported_bytes,
             count.unreported_jids + sum.unreported_jids};
    }
  }
  disk_ = std::move(store);
  return std::nullopt;
}

void Storage::degrade(const Failure& failure) {
  Store::Options in_memory = store_options(Store::kInMemory);
  in_memory.vfs.clear();
  memory_ = std::make_unique<Store>(in_memory, Sealer::ephemeral());
  problem_ =
      disk_ ? cat(options_.directory, kDatabaseFile, ": ", failure.message) : failure.message;
  if (failure.kind == Failure::Kind::kDamaged) {
    set_aside(problem_);
    recover();
  }
  if (durable()) return;
  log::error("the spool is not durable: ", problem_,
             ". Jobs go on, but results and the ledger are kept in memory until that is mended");
}

void Storage::set_aside(const std::string& why) {
  forget_what_was_missed();
  mark_ledger_complete(false);
  must_distrust_ = true;
  if (disk_) disk_->abandon();
  disk_.reset();
  hidden_backlogs_.clear();
  const std::string path = cat(options_.directory, kDatabaseFile);
  const std::string aside =
      cat(path, ".damaged-", now_.unix_seconds, '-', to_hex(wire::random_bytes(2)));
  // The log goes first: left beside a new database, it would be played into it.
  if ((std::rename(cat(path, "-wal").c_str(), cat(aside, "-wal").c_str()) != 0 &&
       errno != ENOENT) ||
      std::rename(path.c_str(), aside.c_str()) != 0) {
    return;
  }
  log::error("the spool is damaged (", why, "), and is now ", aside,
             ". A new one starts with what can still be read from it");
  to_salvage_ = aside;
  DropCount& count = summary_.drops[{"", std::string(drop_reason::kDamaged)}];
  ++count.total;
  ++count.unreported;
}

void Storage::salvage(const std::string& damaged) {
  auto sealer = Sealer::open(options_.directory);
  if (!sealer) return;
  Store::Options reading = store_options(damaged);
  reading.salvage = true;
  Store from(reading, std::move(*sealer));
  if (!from.failure()) copy_contents(from, *disk_);
}

void Storage::distrust_ledger() {
  for (const JobKey& key : missed_before_) {
    const std::optional<JobRecord> known = find_job(key);
    if (known && !known->forget_at) {
      distrust_job(*known);
    } else if (!known || known->state == JobState::kDeferred) {
      // Its result may have been sent, or may be still to come.
      put_job({.key = key,
               .state = JobState::kLost,
               .accepted_unix = now_.unix_seconds,
               .forget_at = now_.uptime + kMinimumJobMemory,
               .process = wire::pack(Value())});
    }
  }
  if (!missed_before_.empty()) return;
  // A machine without a battery starts with its clock behind.
  summary_.complete_since = std::max(summary_.complete_since, now_.unix_seconds);
  summary_.start = {std::max(summary_.start.unix_seconds, now_.unix_seconds), now_.uptime, true};
  for (JobRecord& job : unfinished_jobs()) {
    const bool vouched = marked_interrupted_ && !missed_in_run_ && job.state != JobState::kParked;
    if (!vouched) distrust_job(std::move(job));
  }
}

// It may have been started, or started again, while nothing could be written.
void Storage::distrust_job(JobRecord job) {
  Value process = wire::unpack(job.process).value_or(Value());
  process.take("attempt");
  job.process = job.state == JobState::kStarted ? wire::pack(process) : "";
  job.state = JobState::kStarted;
  put_job(job);
}

void Storage::forget_what_was_missed() {
  missed_before_.clear();
  missed_.discard();
  if (missed_in_run_) missed_in_run_->discard();
}

// It can only add to the doubts.
void Storage::heed_run_directory() {
  const std::string& run = options_.run_directory;
  if (run.empty() || !path_exists(cat(run, kIncompleteMark))) return;
  const MissedJobs& more = missed_in_run_.emplace(run);
  const bool doubts_all = must_distrust_ && missed_before_.empty();
  must_distrust_ = true;
  if (doubts_all || !more.is_whole()) return forget_what_was_missed();
  missed_before_.insert(more.keys().begin(), more.keys().end());
}

void Storage::list_in_run_directory(const JobKey& key) {
  const std::string& run = options_.run_directory;
  if (!missed_in_run_) {
    if (run.empty() || !disk_misleads() || !touch_private_file(cat(run, kIncompleteMark))) return;
    missed_in_run_.emplace(run).clear();
  }
  missed_in_run_->add(key);
}

bool Storage::would_start_again(const JobKey& key) {
  if (durable() || !disk_) return false;
  const std::optional<JobRecord> job = disk_->find_job(key);
  if (job ? job->state != JobState::kAccepted : !read_failed() || memory_->find_job(key)) {
    return false;
  }
  mark_ledger_complete(false);
  return disk_misleads();
}

void Storage::mark_ledger_complete(bool complete) {
  if (complete && missed_in_run_ && remove_mark(options_.run_directory, kIncompleteMark)) {
    missed_in_run_->discard();
    missed_in_run_.reset();
  }
  if (complete != marked_complete_) set_complete_mark(complete);
  if (complete) missed_.clear();
  if (marked_interrupted_) marked_interrupted_ = !remove_mark(options_.directory, kInterruptedMark);
}

void Storage::set_complete_mark(bool complete) {
  const std::string path = cat(options_.directory, kCompleteMark);
  if (complete) {
    marked_complete_ = touch_private_file(path).has_value() || path_exists(path);
  } else if (remove_mark(options_.directory, kCompleteMark)) {
    marked_complete_ = false;
  }
}

std::optional<JobRecord> Storage::find_job(const JobKey& key) {
  std::optional<JobRecord> job = memory_ ? memory_->find_job(key) : std::nullopt;
  return job || !disk_ ? job : disk_->find_job(key);
}

std::optional<JobRecord> Storage::find_jid(const std::string& jid) {
  std::optional<JobKey> key = memory_ ? memory_->find_key(jid) : std::nullopt;
  if (!key && disk_) key = disk_->find_key(jid);
  return key ? find_job(*key) : std::nullopt;
}

void Storage::put_job(const JobRecord& job) {
  const bool unrun = job.state == JobState::kAccepted || job.state == JobState::kDeferred ||
                     job.state == JobState::kExpired;
  if (!durable() && !job.key.jid.empty() && !unrun) {
    missed_.add(job.key);
    mark_ledger_complete(false);
    list_in_run_directory(job.key);
  }
  writable().put_job(job);
}

std::vector<JobRecord> Storage::unfinished_jobs() {
  std::vector<JobRecord> jobs = disk_ ? disk_->unfinished_jobs() : std::vector<JobRecord>();
  if (!memory_) return jobs;
  std::erase_if(jobs, [this](const JobRecord& job) { return memory_->find_job(job.key); });
  for (JobRecord& job : memory_->unfinished_jobs()) jobs.push_back(std::move(job));
  return jobs;
}

std::optional<std::int64_t> Storage::forget_jobs() { return writable().forget_jobs(now_.uptime); }

std::int64_t Storage::job_count() {
  return (disk_ ? disk_->job_count() : 0) + (memory_ ? memory_->job_count() : 0);
}

void Storage::add_message(Envelope& envelope, Source body) {
  envelope.id = summary_.next_id++;
  envelope.size = static_cast<std::int64_t>(body.size());
  writable().put_envelope(envelope);
  writable().put_body(envelope, std::move(body));
  if (memory_) unsaved_bytes_ += envelope.size;
}

std::optional<Envelope> Storage::find_envelope(std::int64_t id) {
  std::optional<Envelope> envelope = memory_ ? memory_->find_envelope(id) : std::nullopt;
  return envelope || !disk_ || hidden_.contains(id) ? envelope : disk_->find_envelope(id);
}

std::vector<Envelope> Storage::select(const Selection& selection, std::size_t limit,
                                      const Store::Filter& wanted) {
  std::vector<Envelope> found = writable().select(selection, limit, wanted);
  if (!memory_ || !disk_) return found;
  const auto visible = [&](const Envelope& envelope) {
    return !hidden_.contains(envelope.id) && (!wanted || wanted(envelope));
  };
  for (Envelope& envelope : disk_->select(selection, limit, visible)) {
    found.push_back(std::move(envelope));
  }
  std::sort(found.begin(), found.end(), [&](const Envelope& left, const Envelope& right) {
    return place_in(selection.order, left) < place_in(selection.order, right);
  });
  found.resize(std::min(limit, found.size()));
  return found;
}

std::optional<std::string> Storage::body(const Envelope& envelope) {
  std::optional<std::string> found = memory_ ? memory_->body(envelope) : std::nullopt;
  if (found || !disk_) return found;
  return disk_->body(envelope);
}

void Storage::update_envelope(const Envelope& envelope) {
  hide_on_disk(envelope);
  writable().put_envelope(envelope);
}

void Storage::remove_message(const Envelope& envelope) {
  hide_on_disk(envelope);
  if (memory_ && memory_->has_body(envelope.id)) unsaved_bytes_ -= envelope.size;
  writable().remove_message(envelope.id);
}

void Storage::hide_on_disk(const Envelope& envelope) {
  if (durable() || memory_->find_envelope(envelope.id)) return;
  if (hidden_.insert(envelope.id).second) {
    add_backlog(hidden_backlogs_, {envelope.to, -1, -envelope.size});
  }
}

void Storage::drop_message(const Envelope& envelope, std::string_view reason) {
  remove_message(envelope);
  count_drop(envelope, reason);
}

void Storage::count_drop(const Envelope& envelope, std::string_view reason) {
  const bool copied = envelope.priority == Priority::kCopied;
  DropCount& count = summary_.drops[{envelope.to.group, std::string(reason)}];
  ++count.total;
  ++count.unreported;
  count.unreported_bytes += envelope.size;
  if (envelope.kind == Kind::kResult &&
      count.unreported_jids.size() + envelope.subject.size() < kReportedJidBytes) {
    count.unreported_jids += printable(envelope.subject) + '\n';
  }
  ++drops_in_transaction_;
  if (drop_lines_.size() == kDropLinesPerTransaction) return;
  const std::string& owed_to = envelope.to.master.empty() ? envelope.to.group : envelope.to.master;
  drop_lines_.push_back(
      cat("the spool dropped ", envelope.kind == Kind::kResult ? "the result of job " : "event ",
          printable(envelope.subject), " for ", owed_to.empty() ? "the master" : owed_to, ": ",
          reason, copied ? " (another master of the group has a copy)" : ""));
}

void Storage::log_drops() {
  for (const std::string& line : drop_lines_) log::warning(line);
  const std::int64_t more = drops_in_transaction_ - static_cast<std::int64_t>(drop_lines_.size());
  if (more > 0) log::warning("the spool dropped ", more, " more messages");
}

std::vector<Backlog> Storage::backlogs() {
  std::vector<Backlog> sum = disk_ ? disk_->backlogs() : std::vector<Backlog>();
  if (!memory_) return sum;
  if (!read_failed()) {
    for (const Backlog& part : hidden_backlogs_) add_backlog(sum, part);
  }
  for (const Backlog& part : memory_->backlogs()) add_backlog(sum, part);
  std::erase_if(sum, [](const Backlog& backlog) { return backlog.messages <= 0; });
  return sum;
}

std::optional<Envelope> Storage::cheapest_unsaved(const Store::Filter& wanted) {
  if (!memory_) return std::nullopt;
  std::vector<Envelope> found = memory_->select(
      {.order = Selection::Order::kCheapest}, 1,
      [&](const Envelope& envelope) { return !hidden_.contains(envelope.id) && wanted(envelope); });
  if (found.empty()) return std::nullopt;
  return std::move(found.front());
}

}  // namespace holdfast::spool
