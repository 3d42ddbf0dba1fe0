#include "agent/config/option.h"

namespace holdfast::config {

Options jobs_options() {
  return {
      {"jobs.timeout", Type::kSecondsByFunction, "0",
       "The deadline of jobs: one for all, or a table such as "
       "`{\"state.*\" = \"2h\"}`. 0 is none."},
      {"jobs.outage_wait", Type::kSeconds, "1h",
       "How long a job's requests wait while no master at all is connected. With 0 they time out "
       "as Salt's do."},
      {"jobs.long_after", Type::kSeconds, "15m",
       "How long a job runs before it can show as far longer than usual.", 1},
      {"jobs.max_output_bytes", Type::kBytes, "64MiB",
       "The most output that a native `cmd` function returns. A job that writes more fails.", 1024,
       200 << 20},
      {"jobs.max_waiting", Type::kInteger, "10000",
       "The most jobs that wait for their turn. Further ones fail at once.", 1},
      {"jobs.max_waiting_bytes", Type::kBytes, "64MiB",
       "The most memory that waiting jobs take. Further ones fail at once.", 1024},
      {"jobs.refresh_timeout", Type::kSeconds, "60",
       "How long jobs wait for Salt's Python to bring grains and pillar, before the daemon fetches "
       "pillar itself.",
       0.1},
  };
}

}  // namespace holdfast::config
