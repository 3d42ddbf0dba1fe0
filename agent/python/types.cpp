#include "agent/python/types.h"

#include "base/clock.h"

namespace holdfast::python {

std::string_view name_of(WorkerState state) {
  switch (state) {
    case WorkerState::kDisabled:
      return "disabled";
    case WorkerState::kMissing:
      return "missing";
    case WorkerState::kIdle:
      return "idle";
    case WorkerState::kStarting:
      return "starting";
    case WorkerState::kRunning:
      return "running";
    case WorkerState::kFailed:
      break;
  }
  return "failed";
}

Value to_value(const std::vector<WorkerStatus>& workers) {
  const auto text_or_nil = [](const std::string& text) { return text.empty() ? Value() : text; };
  Value list = Value::list();
  for (const WorkerStatus& worker : workers) {
    list.push(Value::map({
        {"group", worker.group},
        {"state", name_of(worker.state)},
        {"problem", text_or_nil(worker.problem)},
        {"warning", text_or_nil(worker.warning)},
        {"python", text_or_nil(worker.python)},
        {"salt_version", text_or_nil(worker.salt_version)},
        {"pid", worker.pid ? Value(*worker.pid) : Value()},
        {"waiting_for", worker.wait ? Value(worker.wait->what) : Value()},
        {"waiting_seconds",
         worker.wait ? Value(to_seconds(mono_now() - worker.wait->since)) : Value()},
        {"next_scheduled",
         worker.next_scheduled ? Value(to_unix_seconds(*worker.next_scheduled)) : Value()},
        {"starts", worker.starts},
        {"failures", worker.failures},
        {"last_failure", text_or_nil(worker.last_failure)},
    }));
  }
  return list;
}

}  // namespace holdfast::python
