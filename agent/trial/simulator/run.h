#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace holdfast::trial::simulator {

struct Outcome {
  std::string broken_promise;  // empty if all held
  std::string trace;
  std::map<std::string, int> ends;  // How many trials ended in each state.
};

// One seed picks a story: up to three changes that may cut the machine off, fail or hang, and a
// master and a disk that may be away for a while. The story is played without a fault, and then
// again for each of its steps, once with a crash of the watcher there and once with a power cut.
// Some of those runs get further faults.
[[nodiscard]] Outcome run(uint64_t seed, bool tracing = false);

}  // namespace holdfast::trial::simulator
