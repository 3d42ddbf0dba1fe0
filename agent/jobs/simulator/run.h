#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace holdfast::jobs::simulator {

struct Outcome {
  std::string broken_promise;  // empty if all held
  std::string trace;
  std::map<std::string, int> ends;  // How many jobs ended for each reason.
};

// One seed picks the limits, the jobs and the faults. The run has two acts: jobs come while the
// daemon, the worker, jobs' processes, the disk, the power and pillar fail at random steps; then
// all heals, and everything must come to rest.
[[nodiscard]] Outcome run(uint64_t seed, bool tracing = false);

}  // namespace holdfast::jobs::simulator
