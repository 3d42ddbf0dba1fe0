// Keeps the targets working between runs of the fuzzer.
#include "fuzz/targets.h"

#include <gtest/gtest.h>

#include <csignal>
#include <cstdlib>

#include "base/backoff.h"

namespace holdfast::fuzz {
namespace {

constexpr int kChangesOfEachSeed = 30;

void run_changed_seeds(const Target& target) {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  Random random(1);
  for (const std::string& seed : target.seeds) {
    target.run(seed);
    for (int round = 0; round < kChangesOfEachSeed; ++round) {
      std::string changed = seed;
      changed[random.below(seed.size())] = static_cast<char>(random.next());
      target.run(changed);
      target.run(std::string_view(seed).substr(0, random.below(seed.size())));
    }
  }
  std::exit(0);  // NOLINT(concurrency-mt-unsafe): the targets' directories go with their statics
}

TEST(FuzzTargets, HoldForTheirSeedsAndSmallChangesToThem) {
  for (const Target& target : targets()) {
    EXPECT_EXIT(run_changed_seeds(target), testing::ExitedWithCode(0), "") << target.name;
  }
}

}  // namespace
}  // namespace holdfast::fuzz
