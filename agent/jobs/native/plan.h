// Decides how a job runs. A function is native only where it answers exactly as Salt does, and
// where Salt's policy would let it run; in any doubt it goes to Python.
#pragma once

#include <cstdint>

#include "agent/jobs/job.h"
#include "agent/minion/state.h"
#include "base/value.h"

namespace holdfast::jobs {

inline constexpr std::string_view kOwnModule = "holdfast.";

enum class Route : uint8_t {
  kPython,
  kCommand,   // in holdfast-salt-job
  kAnswered,  // `result` is the whole return
  kInDaemon,  // see job_control.h; our own module; without Python, saltutil.refresh_pillar
};

struct Plan {
  Route route = Route::kPython;
  Return result;
  bool blacked_out = false;  // Then it is answered, with the refusal.
  bool may_start = true;     // Else the rest may change before it does.
  bool group_is_gone = false;
};

// Neither has effects. `salt` is Options::salt.
[[nodiscard]] Plan plan_for(const Job& job, const minion::Profile& profile, const Value& salt);
[[nodiscard]] Plan plan_for(const Job& job, const minion::State& state, const Value& salt);

// For Salt's Python, which says of each whether its own is the one that would run.
[[nodiscard]] std::vector<std::string> native_function_names();

}  // namespace holdfast::jobs
