#include "agent/jobs/result_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <memory>

#include "agent/jobs/native/runner/order.h"
#include "agent/spool/failure.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"

namespace holdfast::jobs {
namespace {

constexpr size_t kLargeResultBytes = size_t{256} << 10U;
constexpr size_t kBytesInOnePass = size_t{4} << 20U;
constexpr Duration kUnreadRetry = 250ms;
// Only while the directory cannot be watched.
constexpr Duration kRescanInterval = 2s;
// A file that has failed to be read for this long is taken for damaged.
constexpr Duration kReadPatience = 5min;
constexpr Duration kDraftLifetime = 24h;

// For a file that is not read whole: `job` comes before `load`.
std::optional<Key> job_named_in(const std::string& path) {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string head(4096, '\0');
  // Past the one byte that opens a small map, its keys and values lie back to back.
  head.resize(
      static_cast<size_t>(std::max<ssize_t>(0, pread(file.get(), head.data(), head.size(), 1))));
  wire::MessageSplitter entries;
  entries.feed(head);
  const auto next = [&entries] {
    return wire::unpack(entries.next().value_or(std::nullopt).value_or("")).value_or(Value());
  };
  for (Value key = next(); !key.is_nil(); key = next()) {
    const Value value = next();
    if (key.text() == "job") return Key::parse(value.text());
  }
  return std::nullopt;
}

struct stat file_status(const std::string& path) {
  struct stat status {};
  stat(path.c_str(), &status);
  return status;
}

}  // namespace

Report report_from(std::string uid, Value content) {
  Report report{.file = std::move(uid),
                .key = Key::parse(content["job"].text()),
                .attempt = std::string(content["attempt"].text()),
                .master = std::string(content["master"].text()),
                .for_log = content["log"]};
  const std::string_view state = content["state"].text();
  if (state == "parked") report.kind = Report::Kind::kParked;
  if (state == "unbegun") report.kind = Report::Kind::kUnbegun;
  if (state == "yields") report.kind = Report::Kind::kYields;
  if (state == "failed") {
    const Value& job = content["published"];
    report.result.load = spool::failure_of(
        job, job["arg"],
        cat("The minion could not run this job or return its result: ", content["problem"].text()));
  }
  for (const JobReason reason : {JobReason::kTimedOut, JobReason::kOutOfMemory}) {
    if (content["reason"].text() != name_of(reason)) continue;
    report.reason = reason;
    report.problem = explain(reason);
  }
  if (content["load"].is_map()) report.result.load = content.take("load");
  return report;
}

bool is_of_another_minion(const Value& content, std::string_view id) {
  return content["minion"].is_string() && content["minion"].text() != id;
}

// One visit to the directory, on another thread.
struct ResultFiles::Pass {
  void run() {
    for (const std::string& uid : to_remove) {
      if (unlink(path_of(uid).c_str()) == 0 || errno == ENOENT) removed.push_back(uid);
    }
    const Result<std::vector<std::string>> names = list_directory(directory);
    if (!names && (names.error().code == ENOENT || names.error().code == ENOTDIR)) {
      made = make_directories(directory, 0700).has_value();
    } else if (!names) {
      unread_of_anyone = true;
    }
    const int64_t oldest_draft = to_unix_seconds(wall_now() - kDraftLifetime);
    for (const std::string& name : names.value_or(std::vector<std::string>())) {
      if (name.ends_with(kResultSuffix)) {
        const std::string uid = name.substr(0, name.rfind('.'));
        if (!taken.contains(uid)) read(uid);
      } else if (tidy && name.ends_with(kUnfinishedSuffix)) {
        const std::string path = cat(directory, '/', name);
        if (file_status(path).st_mtime < oldest_draft) unlink(path.c_str());
      }
    }
  }

  void read(const std::string& uid) {
    const std::string path = path_of(uid);
    const auto size = static_cast<size_t>(file_status(path).st_size);
    if (size > limits.max_bytes) {
      return set_aside(uid, cat("its ", size, " bytes are more than the ", limits.max_bytes,
                                " bytes that holdfast takes on this machine"));
    }
    if (bytes_read > kBytesInOnePass) {
      more = true;
      return;
    }
    if (size >= kLargeResultBytes && size > room) return leave_unread(path);
    Result<Value> content = read_file(path, limits.max_bytes).and_then([this](std::string bytes) {
      return wire::unpack_in_place(std::move(bytes), limits);
    });
    const int code = content ? 0 : content.error().code;
    if (code == ENOENT) return;
    if (code != 0 && !given_up.contains(uid)) {
      failed.emplace(uid, content.error().message);
      return leave_unread(path);
    }
    const int64_t version = content ? (*content)["version"].as_int().value_or(0) : 0;
    if (version < kResultVersion) {
      return set_aside(uid, content ? "it has no version" : content.error().message);
    }
    if (is_of_another_minion(*content, minion_id)) {
      log::warning("setting ", path, " aside: it is of minion ",
                   printable((*content)["minion"].text()));
      static_cast<void>(std::rename(path.c_str(), (path + ".other-minion").c_str()));
      return;
    }
    Report report = report_from(uid, std::move(*content));
    if (version > kResultVersion) {
      log::error("leaving ", path, " alone: a newer release of holdfast wrote it");
      report = {.kind = Report::Kind::kNewer, .file = uid, .key = report.key};
    } else if (size >= kLargeResultBytes) {
      large = uid;
      room = 0;
    }
    bytes_read += size;
    found.emplace_back(std::move(report), size);
  }

  void leave_unread(const std::string& path) {
    const std::optional<Key> key = job_named_in(path);
    if (key) unread.insert(*key);
    unread_of_anyone = unread_of_anyone || !key;
  }

  void set_aside(const std::string& uid, const std::string& reason) {
    const std::string path = path_of(uid);
    const std::string aside = path + ".damaged";
    log::error("setting ", path, " aside: ", reason);
    found.emplace_back(Report{.kind = Report::Kind::kUnusable,
                              .file = uid,
                              .key = job_named_in(path),
                              .problem = cat(reason, ". It is kept in ", aside)},
                       0);
    static_cast<void>(std::rename(path.c_str(), aside.c_str()));
  }

  [[nodiscard]] std::string path_of(const std::string& uid) const {
    return cat(directory, '/', uid, kResultSuffix);
  }

  std::string directory;
  std::string minion_id;
  wire::Limits limits;
  size_t room = 0;
  bool tidy = false;
  std::map<std::string, size_t> taken;
  std::set<std::string> given_up;
  std::vector<std::string> to_remove;

  std::vector<std::string> removed;
  std::vector<std::pair<Report, size_t>> found;
  std::map<std::string, std::string> failed;
  std::set<Key> unread;
  std::string large;
  size_t bytes_read = 0;
  bool unread_of_anyone = false;
  bool more = false;
  bool made = false;
};

ResultFiles::ResultFiles(io::Loop& loop, std::string directory, wire::Limits limits,
                         Callbacks callbacks, std::string minion_id)
    : directory_(std::move(directory)),
      limits_(limits),
      callbacks_(std::move(callbacks)),
      minion_id_(std::move(minion_id)),
      mailbox_(loop),
      arrivals_(loop, [this] { look(); }),
      retry_(loop, [this] { look(); }) {
  // At the daemon's start, before any job can want it.
  if (const Result<> made = make_directories(directory_, 0700); !made) {
    log::error("results cannot outlive the daemon: ", made.error().message);
  }
}

void ResultFiles::start() {
  started_ = true;
  look();
}

void ResultFiles::when_read(Key key, std::function<void()> then) {
  waiters_.push_back({std::move(key), std::move(then)});
  look();
}

void ResultFiles::look() {
  look_again_ = looking_;
  if (!started_ || std::exchange(looking_, true)) return;
  const auto pass =
      std::make_shared<Pass>(Pass{.directory = directory_,
                                  .minion_id = minion_id_,
                                  .limits = limits_,
                                  .room = large_in_memory_.empty() ? callbacks_.room() : 0,
                                  .tidy = !std::exchange(tidied_, true),
                                  .taken = taken_,
                                  .to_remove = std::exchange(to_remove_, {})});
  for (const auto& [uid, since] : unreadable_) {
    if (mono_now() - since > kReadPatience) pass->given_up.insert(uid);
  }
  const auto waiters = std::make_shared<std::vector<Waiter>>(std::exchange(waiters_, {}));
  mailbox_.run_off_loop([pass] { pass->run(); },
                        [this, pass, waiters] { conclude(*pass, std::move(*waiters)); });
}

void ResultFiles::conclude(Pass& pass, std::vector<Waiter> waiters) {
  for (const std::string& uid : pass.removed) taken_.erase(uid);
  std::erase_if(unreadable_,
                [&pass](const auto& file) { return !pass.failed.contains(file.first); });
  for (const auto& [uid, problem] : pass.failed) {
    if (unreadable_.emplace(uid, mono_now()).second) log::warning("trying again: ", problem);
  }
  if (!pass.large.empty()) large_in_memory_ = pass.large;
  for (auto& [report, size] : pass.found) {
    taken_.emplace(report.file, size);
    callbacks_.on_report(std::move(report));
  }
  for (Waiter& waiter : waiters) {
    if (pass.more || pass.unread_of_anyone || pass.unread.contains(waiter.key)) {
      waiters_.push_back(std::move(waiter));
    } else {
      waiter.then();
    }
  }
  // Asked each time, since someone may have replaced the directory. Its name has just been looked
  // up, so this waits for no disk. What came before a new watch is found by one more look.
  const bool was_watching = std::exchange(watching_, arrivals_.watch(directory_).has_value());
  looking_ = false;
  if (look_again_ || pass.more || (watching_ && (!was_watching || pass.made))) return look();
  if (pass.unread_of_anyone || !pass.unread.empty()) return retry_.start(kUnreadRetry);
  if (!watching_) retry_.start(kRescanInterval);
}

void ResultFiles::release(const std::string& uid, bool durable) {
  if (uid == large_in_memory_) large_in_memory_.clear();
  if (const auto file = taken_.find(uid); file != taken_.end()) {
    awaiting_disk_.push_back(uid);
    awaiting_bytes_ += file->second;
  }
  // The spool writes in order, so one durable change vouches for all before it.
  while (!awaiting_disk_.empty() &&
         (durable || awaiting_disk_.size() > kMostKeptFiles || awaiting_bytes_ > kMostKeptBytes)) {
    awaiting_bytes_ -= taken_[awaiting_disk_.front()];
    discard(awaiting_disk_.front());
    awaiting_disk_.pop_front();
  }
}

void ResultFiles::discard(const std::string& uid) {
  if (uid == large_in_memory_) large_in_memory_.clear();
  if (!taken_.contains(uid)) return;
  to_remove_.push_back(uid);
  look();
}

}  // namespace holdfast::jobs
