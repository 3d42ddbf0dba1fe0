#include <algorithm>
#include <atomic>
#include <cstdio>
#include <string_view>
#include <thread>
#include <vector>

#include "base/text.h"
#include "failover/simulator/run.h"

namespace {

using holdfast::failover::simulator::run;

int replay(uint64_t seed) {
  const auto outcome = run(seed, true);
  const bool held = outcome.broken_promise.empty();
  std::printf("%s%s%s\n", outcome.trace.c_str(),
              held ? "all promises held" : "BROKEN: ", outcome.broken_promise.c_str());
  return held ? 0 : 1;
}

int run_many(uint64_t count) {
  std::atomic<uint64_t> next = 0;
  std::atomic<bool> failed = false;
  const auto work = [&] {
    for (uint64_t seed = next++; seed < count && !failed; seed = next++) {
      const auto outcome = run(seed);
      if (outcome.broken_promise.empty() || failed.exchange(true)) continue;
      std::puts(holdfast::cat("BROKEN: ", outcome.broken_promise,
                              "\nreplay: holdfast-simulate --seed ", seed)
                    .c_str());
    }
  };
  std::vector<std::thread> threads(std::max(1U, std::thread::hardware_concurrency()));
  for (std::thread& thread : threads) thread = std::thread(work);
  for (std::thread& thread : threads) thread.join();
  if (!failed) std::puts(holdfast::cat("all promises held for ", count, " seeds").c_str());
  return failed ? 1 : 0;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string_view> arguments(argv + 1, argv + argc);
  const int64_t number =
      arguments.size() == 2 ? holdfast::parse_integer(arguments[1]).value_or(-1) : -1;
  if (number >= 0 && arguments[0] == "--seed") return replay(static_cast<uint64_t>(number));
  if (number >= 0 && arguments[0] == "--seeds") return run_many(static_cast<uint64_t>(number));
  (void)std::fputs("usage: holdfast-simulate --seeds COUNT | --seed SEED\n", stderr);
  return 2;
}
