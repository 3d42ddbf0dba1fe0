#include "base/log.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <ctime>
#include <mutex>

#include "base/clock.h"
#include "base/file.h"

namespace holdfast::log {
namespace {

constexpr size_t kLongestLine = 8192;
constexpr std::string_view kSyslog = "file:///dev/log";

struct LevelNames {
  std::string_view label;
  int priority;
};
constexpr std::array<LevelNames, 6> kLevels = {{{"TRACE   ", LOG_DEBUG},
                                                {"DEBUG   ", LOG_DEBUG},
                                                {"INFO    ", LOG_INFO},
                                                {"WARNING ", LOG_WARNING},
                                                {"ERROR   ", LOG_ERR},
                                                {"CRITICAL", LOG_CRIT}}};

// The variable is inherited, so it counts only if it describes our own stderr.
bool stderr_is_journal() {
  const char* stream = std::getenv("JOURNAL_STREAM");
  struct stat status {};
  return stream != nullptr && fstat(STDERR_FILENO, &status) == 0 &&
         cat(status.st_dev, ':', status.st_ino) == stream;
}

// As in Salt's log: "2026-01-02 03:04:05,678".
std::string local_time_stamp() {
  const WallTime now = wall_now();
  const time_t seconds = to_unix_seconds(now);
  tm local{};
  localtime_r(&seconds, &local);
  std::array<char, 32> text{};
  const size_t length = std::strftime(text.data(), text.size(), "%Y-%m-%d %H:%M:%S,", &local);
  return cat(std::string_view(text.data(), length),
             cat(1000 + now.time_since_epoch() / 1ms % 1000).substr(1));
}

// No logging library: the log must survive a full disk, follow a rotation with no signal, and keep
// its descriptor from jobs, which leaves a library only the time stamp to do.
class Output {
 public:
  Result<> configure(const Options& options) {
    const std::lock_guard lock(mutex_);
    options_ = options;
    file_.reset();
    if (options_.file.empty()) options_.file_level = Level::kQuiet;
    lowest = std::min(options_.stderr_level, options_.file_level);
    if (options_.file_level == Level::kQuiet || to_syslog()) return {};
    if (auto made = make_directories(parent_directory(options_.file), 0755); !made) return made;
    if (!open_current_file()) return fail_errno("cannot open the log file ", options_.file);
    return {};
  }

  void write(Level level, std::string_view message) {
    const LevelNames& names = kLevels.at(static_cast<size_t>(level));
    const std::string text = printable(message, kLongestLine);
    const std::lock_guard lock(mutex_);
    const std::string line = cat(local_time_stamp(), " [", names.label, "] ", text, '\n');
    // There is nowhere to report that a log cannot be written.
    if (level >= options_.stderr_level) {
      (void)write_all(STDERR_FILENO, journal_ ? cat('<', names.priority, '>', text, '\n') : line);
    }
    if (level < options_.file_level) return;
    if (to_syslog()) {
      syslog(LOG_DAEMON | names.priority, "%s", text.c_str());
    } else if (open_current_file()) {
      (void)write_all(file_.get(), line);
    }
  }

  std::atomic<Level> lowest = Level::kWarning;

 private:
  [[nodiscard]] bool to_syslog() const { return options_.file.starts_with(kSyslog); }

  bool open_current_file() {
    struct stat named {};
    struct stat opened {};
    if (!file_ || stat(options_.file.c_str(), &named) != 0 || fstat(file_.get(), &opened) != 0 ||
        named.st_ino != opened.st_ino || named.st_dev != opened.st_dev) {
      file_.reset(open(options_.file.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0640));
    }
    return static_cast<bool>(file_);
  }

  std::mutex mutex_;
  Options options_{.file_level = Level::kQuiet};
  bool journal_ = stderr_is_journal();
  UniqueFd file_;
};

// Never destroyed: a detached thread may log while the process exits.
Output& output() {
  static auto* const instance = new Output;
  return *instance;
}

}  // namespace

std::optional<Level> parse_level(std::string_view name) {
  const std::string lower = to_lower(name);
  if (lower == "all" || lower == "garbage" || lower == "trace") return Level::kTrace;
  if (lower == "debug") return Level::kDebug;
  if (lower == "profile" || lower == "info") return Level::kInfo;
  if (lower == "warning" || lower == "warn") return Level::kWarning;
  if (lower == "error") return Level::kError;
  if (lower == "critical") return Level::kCritical;
  if (lower == "quiet") return Level::kQuiet;
  return std::nullopt;
}

Result<> configure(const Options& options) { return output().configure(options); }

bool enabled(Level level) { return level >= output().lowest; }

void write(Level level, std::string_view message) {
  if (level != Level::kQuiet) output().write(level, message);
}

}  // namespace holdfast::log
