#include "base/log.h"

// Salt's names for %l, and the journal's priorities for %L.
#define SPDLOG_LEVEL_NAMES \
  { "TRACE", "DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL", "" }
#define SPDLOG_SHORT_LEVEL_NAMES \
  { "7", "7", "6", "4", "3", "2", "" }

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/sinks/syslog_sink.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <thread>

#include "base/log_file.h"
#include "base/log_queue.h"

namespace holdfast::log {
namespace {

constexpr size_t kLongestLine = 8192;
constexpr std::string_view kSyslog = "file:///dev/log";
constexpr const char* kPattern = "%Y-%m-%d %H:%M:%S,%e [%-8l] %v";
constexpr const char* kJournalPattern = "<%L>%v";

using Message = spdlog::details::log_msg;
using Sink = spdlog::sinks::base_sink<spdlog::details::null_mutex>;

static_assert(static_cast<int>(Level::kQuiet) == spdlog::level::off);
spdlog::level::level_enum to_spdlog(Level level) {
  return static_cast<spdlog::level::level_enum>(level);
}

// The variable is inherited, so it counts only if it describes our own stderr.
bool stderr_is_journal() {
  const char* stream = std::getenv("JOURNAL_STREAM");
  struct stat status {};
  return stream != nullptr && fstat(STDERR_FILENO, &status) == 0 &&
         cat(status.st_dev, ':', status.st_ino) == stream;
}

// spdlog's own file sinks follow links, and go on writing to a file that was rotated away.
class FileSink : public Sink {
 public:
  explicit FileSink(const std::string& path) : path_(path), file_(path) { set_pattern(kPattern); }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  void sink_it_(const Message& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    demand(file_.append({line.data(), line.size()}));
  }
  void flush_() override { demand(file_.open_current()); }

  static void demand(const Result<>& done) {
    if (!done) throw spdlog::spdlog_ex(done.error().message);
  }

  std::string path_;
  File file_;
};

// Stands before a sink that can block. spdlog's own queue is bounded in lines and not in bytes,
// takes 400 bytes for each even while it is empty, and wakes its thread every ten seconds.
class QueueSink : public Sink {
 public:
  // Without a target, lines go nowhere.
  Result<> aim(spdlog::sink_ptr target, Level level) {
    const std::lock_guard lock(mutex_);
    set_level(to_spdlog(target ? level : Level::kQuiet));
    target_ = std::move(target);
    return submit({.level = spdlog::level::off});
  }

  void start_thread() {
    const std::lock_guard lock(mutex_);
    if (std::exchange(threaded_, true)) return;
    // A handler that waits for this thread must not run on it.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    std::thread([this] { drain(); }).detach();
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  [[nodiscard]] bool empty() const { return bytes_ == 0; }
  [[nodiscard]] uint64_t dropped() const { return dropped_; }

 private:
  struct Line {
    spdlog::level::level_enum level;  // `off` is no line: it only has the target open its file
    std::string text;
    spdlog::log_clock::time_point time = spdlog::log_clock::now();
    spdlog::sink_ptr target;
    uint64_t dropped_after = 0;

    [[nodiscard]] size_t bytes() const { return sizeof(Line) + text.size(); }
  };

  void sink_it_(const Message& message) override {
    const std::lock_guard lock(mutex_);
    std::ignore =
        submit({message.level, {message.payload.data(), message.payload.size()}, message.time});
  }
  void flush_() override {}

  Result<> submit(Line line) {
    if (!target_) return {};
    line.target = target_;
    if (!threaded_) return deliver(line);
    if (lines_.empty() || bytes_ + line.bytes() <= kMaxQueuedBytes) {
      bytes_ += line.bytes();
      lines_.push_back(std::move(line));
      filled_.notify_one();
    } else if (line.level != spdlog::level::off) {
      ++lines_.back().dropped_after;
      ++dropped_;
    }
    return {};
  }

  static Result<> deliver(const Line& line) {
    try {
      if (line.level == spdlog::level::off) {
        line.target->flush();
      } else {
        line.target->log(Message(line.time, {}, "", line.level, line.text));
      }
      return {};
    } catch (const std::exception& error) {
      return fail(error.what());
    }
  }

  [[noreturn]] void drain() {
    uint64_t unreported = 0;
    bool failing = false;
    // It outlives its turn, so that a file that a reload has replaced is closed on this thread.
    Line line{};
    for (;;) {
      line = take();
      const Result<> written = deliver(line);
      unreported += line.dropped_after;
      if (!written && line.level != spdlog::level::off) {
        ++unreported;
        ++dropped_;
      }
      if (!written && !failing) warning(written.error().message);
      // A file on a full disk opens well.
      failing = !written || (failing && line.level == spdlog::level::off);
      if (!failing && unreported > 0 &&
          deliver({.level = spdlog::level::warn,
                   .text = cat("Lines dropped while this log could not be written: ", unreported),
                   .target = line.target})) {
        unreported = 0;
      }
      bytes_ -= line.bytes();
    }
  }

  Line take() {
    std::unique_lock lock(mutex_);
    filled_.wait(lock, [this] { return !lines_.empty(); });
    Line line = std::move(lines_.front());
    lines_.pop_front();
    return line;
  }

  std::mutex mutex_;
  std::condition_variable filled_;
  spdlog::sink_ptr target_;
  bool threaded_ = false;
  std::deque<Line> lines_;
  std::atomic<size_t> bytes_ = 0;  // with the line that is being written
  std::atomic<uint64_t> dropped_ = 0;
};

struct Output {
  Output() {
    auto console = std::make_shared<spdlog::sinks::stderr_sink_st>();
    console->set_pattern(stderr_is_journal() ? kJournalPattern : kPattern);
    std::ignore = to_stderr->aim(std::move(console), Level::kWarning);
    to_file->set_level(spdlog::level::off);
    logger.set_level(spdlog::level::warn);
  }

  std::shared_ptr<QueueSink> to_stderr = std::make_shared<QueueSink>();
  std::shared_ptr<QueueSink> to_file = std::make_shared<QueueSink>();
  // Made once: opening and closing it take a lock that a stuck syslog() holds.
  spdlog::sink_ptr syslog =
      std::make_shared<spdlog::sinks::syslog_sink_st>("", 0, LOG_DAEMON, false);
  std::weak_ptr<FileSink> file;
  spdlog::logger logger{"", {to_stderr, to_file}};
};

// Never destroyed: a detached thread may log while the process exits.
Output& output() {
  static auto* const instance = new Output;
  return *instance;
}

template <typename Stream>
spdlog::sink_ptr stream_sink() {
  auto sink = std::make_shared<Stream>();
  sink->set_pattern(kPattern);
  return sink;
}

spdlog::sink_ptr file_sink(const Options& options) {
  if (options.file.empty() || options.file == "/dev/null" || options.file_level == Level::kQuiet) {
    return nullptr;
  }
  if (options.file.starts_with(kSyslog)) return output().syslog;
  // Not by their names, which are links, and which cannot be opened if they lead to a socket.
  if (options.file == "/dev/stdout") return stream_sink<spdlog::sinks::stdout_sink_st>();
  if (options.file == "/dev/stderr") return stream_sink<spdlog::sinks::stderr_sink_st>();
  // A reload keeps the open file: the user that we have become may be unable to open it.
  std::shared_ptr<FileSink> sink = output().file.lock();
  if (!sink || sink->path() != options.file) sink = std::make_shared<FileSink>(options.file);
  output().file = sink;
  return sink;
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

Result<> configure(const Options& options) {
  Output& out = output();
  out.to_stderr->set_level(to_spdlog(options.stderr_level));
  Result<> opened = out.to_file->aim(file_sink(options), options.file_level);
  out.logger.set_level(std::min(out.to_stderr->level(), out.to_file->level()));
  return opened;
}

bool enabled(Level level) { return output().logger.should_log(to_spdlog(level)); }

void write(Level level, std::string_view message) {
  if (level == Level::kQuiet) return;
  const std::string text = printable(message, kLongestLine);
  output().logger.log(spdlog::source_loc(), to_spdlog(level), spdlog::string_view_t(text));
}

void write_in_background() {
  output().to_stderr->start_thread();
  output().to_file->start_thread();
  struct sigaction on_abort {};
  on_abort.sa_flags = SA_RESETHAND;
  on_abort.sa_handler = [](int number) {
    flush();
    (void)raise(number);
  };
  sigaction(SIGABRT, &on_abort, nullptr);
}

// It takes no lock, because a signal handler calls it.
void flush(std::chrono::milliseconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!(output().to_stderr->empty() && output().to_file->empty()) &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

uint64_t dropped_lines() { return output().to_stderr->dropped() + output().to_file->dropped(); }

}  // namespace holdfast::log
