#include "agent/config/option.h"

namespace holdfast::config {

Options worker_options() {
  return {
      {"worker.python", Type::kAny, "",
       "The Python that has Salt, or `false` to run native functions only. Unset, it is that of "
       "the `salt-call` on `PATH`, else the onedir package's."},
      {"worker.idle_time", Type::kSeconds, "60",
       "How long Python stays resident after it was last given a job."},
      {"worker.start_timeout", Type::kSeconds, "600",
       "How long one step of a start or a refresh, such as one grain, may take before Python is "
       "killed. The next Python gets twice as long.",
       1},
      {"worker.hang_timeout", Type::kSeconds, "120",
       "How long Python may show no sign of life before it is killed. It does not limit jobs.", 2},
      {"worker.stop_timeout", Type::kSeconds, "10",
       "How long an engine or beacon has to stop before it is killed.", 0, 86400},
  };
}

}  // namespace holdfast::config
