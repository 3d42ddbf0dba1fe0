#include "base/log.h"

#include <fcntl.h>
#include <spdlog/pattern_formatter.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <mutex>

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

// spdlog's own sinks throw on a full disk, leak their descriptor to children and miss a rotation,
// so only its formatter is used.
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
    spdlog::memory_buf_t stamped;
    formatter_.format({names.label, spdlog::level::info, text}, stamped);
    const std::string_view line(stamped.data(), stamped.size());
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
  spdlog::pattern_formatter formatter_{"%Y-%m-%d %H:%M:%S,%e [%n] %v"};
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
