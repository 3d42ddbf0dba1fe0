#pragma once

#include <cstdint>
#include <string>

namespace holdfast::failover::simulator {

struct Outcome {
  std::string broken_promise;  // empty if all held
  std::string trace;
};

// One seed picks the world, the options and the faults. The run has three acts: random faults, then
// healing, after which the minion must converge; then one fault in a quiet world, against the bound
// that the manual states.
[[nodiscard]] Outcome run(uint64_t seed, bool tracing = false);

}  // namespace holdfast::failover::simulator
