#include "agent/config/option.h"

namespace holdfast::config {

Options spool_options() {
  constexpr double kDay = 86400;
  constexpr double kTenYears = 3650 * kDay;
  return {
      {"spool.max_bytes", Type::kBytes, "256MiB",
       "The most that results and events waiting for a master may take.", 65536},
      {"spool.max_messages", Type::kInteger, "200000",
       "The most results and events that may wait for a master.", 1},
      {"spool.max_age", Type::kSeconds, "604800",
       "How long a result or event waits for a master before it is dropped.", 1, kTenYears},
      {"spool.copy_after", Type::kSeconds, "60",
       "How long a result waits for the master that asked before another master of the same group "
       "gets a copy.",
       0, kTenYears},
      {"spool.drain_rate", Type::kInteger, "0",
       "The most backlog messages sent to one master in a second. With 0, the speed of the "
       "master's answers sets the pace."},
      {"spool.remember_jobs", Type::kSeconds, "1209600",
       "How long the ledger remembers a job that has ended. It cannot be less than 14 days.",
       14 * kDay, kTenYears},
      {"spool.present_interval", Type::kSeconds, "900",
       "About how often `holdfast/minion/<id>/present` is sent. 0 turns it off.", 0, kTenYears},
  };
}

}  // namespace holdfast::config
