// Decides how a job runs. A function is native only where it answers exactly as Salt does, and
// where Salt's policy would let it run; in any doubt it goes to Python.
#pragma once

#include <cstdint>

#include "agent/jobs/profile.h"
#include "base/value.h"

namespace holdfast::jobs {

struct Plan {
  enum class Route : uint8_t {
    kPython,
    kCommand,        // in holdfast-salt-job
    kAnswered,       // `result` is the whole return
    kJobControl,     // see job_control.h
    kRefreshPillar,  // only without Python, where nothing else could end a blackout
  };
  Route route = Route::kPython;
  Value result;

  [[nodiscard]] bool needs_process() const {
    return route == Route::kPython || route == Route::kCommand;
  }
};

// Has no effects. `salt` is Options::salt.
[[nodiscard]] Plan plan_for(const Value& load, const Profile& profile, const Value& salt);

}  // namespace holdfast::jobs
