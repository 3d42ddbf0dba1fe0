#include "agent/jobs/timeout.h"

#include "agent/jobs/match/pattern.h"

namespace holdfast::jobs {
namespace {

constexpr Duration kLongestTimeout = std::chrono::days(3650);

}  // namespace

Result<Duration> timeout_of(const Job& job, const Value& timeouts) {
  if (const Value& asked = job.load()["metadata"]["holdfast"]["timeout"]; !asked.is_nil()) {
    const double seconds = asked.as_double().value_or(-1);
    if (seconds == 0 || (seconds >= 0.001 && seconds <= to_seconds(kLongestTimeout))) {
      return from_seconds(seconds);
    }
    return fail("holdfast:timeout must be a number of seconds, up to ten years, not ",
                asked.describe(40));
  }
  for (const auto& [pattern, seconds] : timeouts.entries()) {
    if (match::glob_matches(pattern.text(), job.function())) {
      return from_seconds(seconds.as_double().value_or(0));
    }
  }
  return Duration::zero();
}

}  // namespace holdfast::jobs
