#include <limits>

#include "agent/jobs/lifecycle.h"

namespace holdfast::jobs {

Value Attempt::to_value() const {
  Value value = Value::map({{"attempt", name}, {"python", route == Route::kPython}});
  if (!process) return value;
  value.set("pid", process->pid);
  value.set("start_ticks", process->start_ticks);
  value.set("boot_id", process->boot);
  return value;
}

Attempt Attempt::from_value(const Value& value) {
  Attempt attempt{.name = std::string(value["attempt"].text()),
                  .route = value["python"].truthy() ? Route::kPython : Route::kCommand};
  const int64_t pid = value["pid"].as_int().value_or(0);
  if (pid > 0 && pid <= std::numeric_limits<pid_t>::max()) {
    attempt.process = ProcessId{static_cast<pid_t>(pid), value["start_ticks"].as_int().value_or(0),
                                std::string(value["boot_id"].text())};
  }
  return attempt;
}

}  // namespace holdfast::jobs
