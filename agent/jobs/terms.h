// What the master extension says of a job that may wait for its minion. See
// docs/reference/waiting-jobs.md.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "base/value.h"

namespace holdfast::jobs {

// Time that the machine has counted itself. It means nothing in another boot.
struct BootTime {
  std::string boot;
  Duration uptime{};
};

struct Lifetime {
  // On the master's clock, and compared only with each other and with `published`.
  Duration sent{};
  Duration deadline{};
  BootTime end;
};

struct Terms {
  Duration published{};  // On the master's clock.
  // None from a master that does not tell its time, and cannot take a job back.
  std::optional<Lifetime> lifetime;

  // For the ledger.
  [[nodiscard]] Value to_value() const;
  [[nodiscard]] static std::optional<Terms> from_value(const Value& value);
};

struct Delivery {
  // A job that names more than this is taken to be behind.
  static constexpr size_t kMostAfter = 1000;

  std::optional<Terms> terms;      // None for a job that does not wait.
  bool again = false;              // It is no first publish, so it may have run.
  bool wants_ack = false;          // Of a first publish. Any other is always acknowledged.
  bool behind = false;             // This minion is to get it later, in its turn.
  std::vector<std::string> after;  // The same, unless these jids have reached it.
  // Of one that comes again without a lifetime, in Unix time.
  std::optional<Duration> deadline;
};

// Whether a job that the minion may hold is still wanted. It comes in a publish that is no job.
struct Verdict {
  std::string jid;
  bool may_start = false;
  bool is_for_us = false;
};

[[nodiscard]] std::optional<Verdict> verdict_in(const Value& load, std::string_view minion_id);

// Removes all that is in a Delivery from `load`, which is then the job as first asked for.
[[nodiscard]] Delivery take_delivery(Value& load, std::string_view minion_id, const BootTime& now);

}  // namespace holdfast::jobs
