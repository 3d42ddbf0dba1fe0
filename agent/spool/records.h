// The rows of the store.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "agent/spool/types.h"

namespace holdfast::spool {

// Time since this boot, suspend included. Moments of earlier boots are negative. Ages come from
// this alone, so that setting the clock expires nothing and makes the ledger forget nothing.
using Uptime = std::chrono::milliseconds;

struct Moment {
  Uptime uptime{0};
  std::int64_t unix_seconds = 0;
};

struct JobRecord {
  // With an empty jid this is a receipt: the digest is the uid of a message that was taken in.
  JobKey key;
  JobState state = JobState::kAccepted;
  Destination origin;
  std::int64_t accepted_unix = 0;
  std::optional<Uptime> forget_at;  // Set when the job ends.
  std::optional<Value> load;        // None once it has ended, or if it cannot be unsealed.
  // Packed. Empty once it has ended for good: an ended job that has any may yet be replaced.
  std::string process;
};

// The numbers are stored.
enum class Kind : std::uint8_t { kEvent = 0, kResult = 1 };

// A full outbox gives up the lowest first. A failure in a result's place is a report of a drop too.
// The numbers are stored.
enum class Priority : std::uint8_t { kCopied = 0, kEvent = 1, kResult = 2, kDropReport = 3 };

// A message in the outbox, less its body.
struct Envelope {
  std::int64_t id = 0;  // Rises with time and is never used again.
  std::string uid;
  Kind kind = Kind::kEvent;
  Priority priority = Priority::kEvent;
  Destination to;
  // Messages to one master that share a chain leave one at a time, in order. Empty for a group.
  std::string chain;
  std::string subject;  // The tag or the jid.
  Moment created;
  std::int64_t size = 0;
  std::int64_t refusals = 0;
  std::optional<Uptime> retry_at;  // After a refusal.
  std::optional<Uptime> copy_at;   // While a copy is still to be made.
};

// Which envelopes to look at, and in what order. Each has an index, so cost ignores the backlog.
struct Selection {
  enum class Order : std::uint8_t {
    kDue,       // To `to`: those never refused, then by time of retry.
    kCopyDue,   // To `to`, by time of copy.
    kChain,     // To `to` in `chain`, by id.
    kOldest,    // After `after_id`, by id.
    kCheapest,  // By priority, then id.
  };

  Order order = Order::kOldest;
  Destination to;
  std::string chain;
  std::int64_t after_id = 0;
};

struct DropCount {
  std::int64_t total = 0;
  std::int64_t unreported = 0;
  std::int64_t unreported_bytes = 0;
  std::string unreported_jids;  // The first few, a line each.
};

// Since when the ledger has every job, for comparing with a master's clock. Forgetting old jobs
// does not move it.
struct LedgerStart {
  std::int64_t unix_seconds = 0;  // By this machine's clock, until a master has told its own.
  Uptime no_later_than{0};
  bool may_move_forward = false;  // The moment above is exact, and no master has told its time.
};

// What is small enough to keep in memory and write whole.
struct Summary {
  std::int64_t next_id = 1;
  std::int64_t complete_since = 0;  // Unix seconds from which the ledger has every job.
  LedgerStart start;
  // By group and reason. The empty group stands for all of them.
  std::map<std::pair<std::string, std::string>, DropCount> drops;
};

}  // namespace holdfast::spool
