#include "agent/jobs/inbox.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <memory>

#include "agent/jobs/runner/order.h"
#include "agent/wire/msgpack.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"

namespace holdfast::jobs {
namespace {

// A smaller file is read sooner than a thread is started.
constexpr off_t kLargeResultBytes = 256 << 10;
// Only while the directory cannot be watched.
constexpr Duration kRescanInterval = 2s;
constexpr Duration kDraftLifetime = 24h;

// It passes, and says nothing about the file or the directory.
bool is_shortage(int code) { return code == EMFILE || code == ENFILE || code == ENOMEM; }
constexpr Duration kPauseAfterShortage = 250ms;

Result<Value> read_result(const std::string& path) {
  return read_file(path, wire::Limits().max_bytes).and_then([](const std::string& bytes) {
    return wire::unpack(bytes);
  });
}

// For a file that cannot be read whole: `job` comes before `load`.
Value job_named_in(const std::string& path) {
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
    Value value = next();
    if (key.text() == "job") return value;
  }
  return {};
}

struct stat file_status(const std::string& path) {
  struct stat status {};
  stat(path.c_str(), &status);
  return status;
}

}  // namespace

Inbox::Inbox(io::Loop& loop, std::string directory, OnResult on_result)
    : directory_(std::move(directory)),
      on_result_(std::move(on_result)),
      mailbox_(loop),
      arrivals_(loop, [this] { collect(); }),
      rescan_(loop, [this] { collect(); }),
      shortage_(loop, [this] { collect(); }) {
  if (const Result<> made = make_directories(directory_, 0700); !made) {
    log::error("results cannot outlive the daemon: ", made.error().message);
  }
  remove_abandoned_drafts();
}

// Asked again at each look, since someone may have removed the directory.
void Inbox::watch() {
  if (arrivals_.watch(directory_)) return;
  if (!make_directories(directory_, 0700) || !arrivals_.watch(directory_)) {
    rescan_.start(kRescanInterval);
  }
}

void Inbox::collect(std::function<void()> then) {
  if (then) waiters_.push_back(std::move(then));
  if (shortage_.running()) return;
  watch();
  const Result<std::vector<std::string>> names = list_directory(directory_);
  if (!names && is_shortage(names.error().code)) return shortage_.start(kPauseAfterShortage);
  for (std::string& name : names.value_or(std::vector<std::string>())) {
    if (!name.ends_with(kResultSuffix)) continue;
    name.resize(name.size() - std::string_view(kResultSuffix).size());
    if (!taken_.contains(name)) read(name);
  }
  if (reading_ || shortage_.running()) return;
  for (const auto& waiter : std::exchange(waiters_, {})) waiter();
}

void Inbox::read(const std::string& uid) {
  const std::string path = path_of(uid);
  if (file_status(path).st_size < kLargeResultBytes) return pass_on_result(uid, read_result(path));
  if (std::exchange(reading_, true)) return;
  const auto content = std::make_shared<Result<Value>>();
  mailbox_.run_off_loop([content, path] { *content = read_result(path); },
                        [this, content, uid] {
                          reading_ = false;
                          pass_on_result(uid, std::move(*content));
                          collect();
                        });
}

void Inbox::pass_on_result(const std::string& uid, Result<Value> content) {
  const int code = content ? 0 : content.error().code;
  if (code == ENOENT) return;
  if (is_shortage(code)) return shortage_.start(kPauseAfterShortage);
  const std::string path = path_of(uid);
  const int64_t version = content ? (*content)["version"].as_int().value_or(0) : 0;
  taken_.insert(uid);
  if (version == kResultVersion) {
    on_result_(uid, std::move(*content));
  } else if (version > kResultVersion) {
    log::error("leaving ", path, " alone: a newer release of holdfast wrote it");
  } else if (code != 0 && code != EFBIG) {
    log::error("leaving a result for the next start: ", content.error().message);
  } else {
    set_aside(uid, content ? "it has no version" : content.error().message);
  }
}

void Inbox::set_aside(const std::string& uid, const std::string& reason) {
  const std::string path = path_of(uid);
  const std::string aside = path + ".damaged";
  log::error("setting ", path, " aside: ", reason);
  Value job = job_named_in(path);
  static_cast<void>(std::rename(path.c_str(), aside.c_str()));
  if (job.is_nil()) return;
  on_result_(uid, Value::map({{"job", std::move(job)},
                              {"unreadable", cat(reason, ". It is kept in ", aside)}}));
}

void Inbox::release(const std::string& uid, bool durable) {
  if (taken_.contains(uid)) awaiting_disk_.push_back(uid);
  // The spool writes in order, so one durable change vouches for all before it.
  if (!durable) return;
  for (const std::string& stored : std::exchange(awaiting_disk_, {})) discard(stored);
}

void Inbox::discard(const std::string& uid) {
  if (unlink(path_of(uid).c_str()) == 0 || errno == ENOENT) taken_.erase(uid);
}

void Inbox::remove_abandoned_drafts() const {
  const int64_t oldest = to_unix_seconds(wall_now() - kDraftLifetime);
  for (const std::string& name : list_directory(directory_).value_or(std::vector<std::string>())) {
    const std::string path = cat(directory_, '/', name);
    if (name.ends_with(kUnfinishedSuffix) && file_status(path).st_mtime < oldest) {
      unlink(path.c_str());
    }
  }
}

std::string Inbox::path_of(const std::string& uid) const {
  return cat(directory_, '/', uid, kResultSuffix);
}

}  // namespace holdfast::jobs
