// What goes into the spool and what comes out. Plain values, safe to hand to another thread.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/masters/message.h"
#include "base/value.h"

namespace holdfast::spool {

using masters::Destination;
using masters::Event;
using masters::new_uid;

// The longest that the master extension lets a job wait is a week; the ledger remembers twice that.
inline constexpr std::chrono::seconds kMinimumJobMemory = std::chrono::days(14);

struct Options {
  std::filesystem::path directory;
  std::filesystem::path run_directory{};  // For when `directory` is read-only. May be empty.
  std::string minion_id;

  std::int64_t max_bytes = std::int64_t{256} << 20;
  std::int64_t max_messages = 200'000;
  std::chrono::milliseconds max_age = std::chrono::days(7);
  // How long a result waits for the master that asked before another of its group gets a copy.
  std::chrono::milliseconds copy_after = std::chrono::seconds(60);
  // Backlog messages a second to each master. Zero leaves the pace to the master's answers.
  double drain_rate = 0;
  std::chrono::milliseconds remember_jobs = kMinimumJobMemory;
};

// A jid alone does not name a job: two masters can allot the same one to different jobs.
struct JobKey {
  std::string jid;
  std::string digest;  // Hex, over function and arguments.

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 sees a null in the implied `<=> 0`
  auto operator<=>(const JobKey&) const = default;

  // For files and protocols that carry the key as one opaque word.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] static std::optional<JobKey> parse(std::string_view text);
};

[[nodiscard]] JobKey key_of(const Value& published_load);

// The numbers are stored.
enum class JobState : std::uint8_t {
  kAccepted = 0,
  kStarted = 1,
  kParked = 2,
  kFinished = 3,
  kLost = 4,
  kDeferred = 5,  // Handed back to its master, unrun. It may come again.
  kExpired = 6,
};

// The word used in acknowledgements.
[[nodiscard]] std::string_view name_of(JobState state);

// What a master's clock said, and when that was heard.
struct MasterClock {
  std::chrono::milliseconds unix_time{0};
  std::chrono::milliseconds uptime{0};
};

struct Job {
  JobKey key;
  Destination origin;
  Value load;
  // For a re-delivery: when the master first published it, in Unix seconds.
  std::optional<std::int64_t> published;
  std::optional<MasterClock> master_clock;
  Value terms;  // Small, and kept until the job ends.
  // Jids that it must not overtake. Each must have ended, or have come by its first publish.
  std::vector<std::string> after;
  bool sync = false;  // Before the admission is given.
};

struct Admission {
  enum class Verdict : std::uint8_t {
    kNew,
    kRepeat,
    kRefused,     // It may have run.
    kUnrecorded,  // The disk cannot take it now.
    kBehind,      // See Job::after.
  };

  Verdict verdict = Verdict::kUnrecorded;
  JobState state = JobState::kAccepted;  // Of the first two.
  std::string reason;                    // For the others.
  bool durable = false;
};

struct UnfinishedJob {
  JobKey key;
  Destination origin;
  JobState state = JobState::kAccepted;
  Value load;     // Nil if the key that sealed it is gone: the job can then only be called lost.
  Value process;  // What set_state() was last given, or nil.
  Value terms;
};

struct JobResult {
  std::optional<JobKey> key;  // None for a job that no master published, such as a scheduled one.
  std::string uid;            // Made up if empty.
  Destination to;
  Value load;  // The `_return` load; `cmd` is added if missing. Nil ends the job with no result.
  bool lost = false;
};

struct Backlog {
  Destination to;
  std::int64_t messages = 0;
  std::int64_t bytes = 0;
};

struct Status {
  bool durable = true;
  std::string problem;  // Why not.
  std::int64_t messages = 0;
  std::int64_t bytes = 0;
  std::chrono::milliseconds oldest_age{0};
  std::vector<Backlog> backlogs;
  std::int64_t remembered_jobs = 0;
  std::int64_t complete_since = 0;              // Unix seconds.
  std::int64_t delivered = 0;                   // Since this process started.
  std::map<std::string, std::int64_t> dropped;  // By reason, since the store was made.
  std::vector<std::string> set_aside;           // Damaged files that await an operator.
};

// The `spool` object of `holdfast status --json`.
[[nodiscard]] Value to_value(const Status& status);

}  // namespace holdfast::spool
