// The command line of a seeded simulation.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <string_view>
#include <thread>
#include <vector>

#include "base/text.h"

namespace holdfast {

// `run(seed, tracing)` gives a `broken_promise`, which is empty if all held, and a `trace`.
template <typename Run>
int run_seeds(std::string_view program, const std::vector<std::string_view>& arguments, Run run) {
  const int64_t number = arguments.size() == 2 ? parse_integer(arguments[1]).value_or(-1) : -1;
  const auto count = static_cast<uint64_t>(number);
  if (number < 0 || (arguments[0] != "--seed" && arguments[0] != "--seeds")) {
    (void)std::fputs(cat("usage: ", program, " --seeds COUNT | --seed SEED\n").c_str(), stderr);
    return 2;
  }
  if (arguments[0] == "--seed") {
    const auto outcome = run(count, true);
    const bool held = outcome.broken_promise.empty();
    std::puts(cat(outcome.trace, held ? "all promises held" : "BROKEN: ", outcome.broken_promise)
                  .c_str());
    return held ? 0 : 1;
  }
  std::atomic<uint64_t> next = 0;
  std::atomic<bool> failed = false;
  const auto work = [&] {
    for (uint64_t seed = next++; seed < count && !failed; seed = next++) {
      const auto outcome = run(seed, false);
      if (outcome.broken_promise.empty() || failed.exchange(true)) continue;
      std::puts(
          cat("BROKEN: ", outcome.broken_promise, "\nreplay: ", program, " --seed ", seed).c_str());
    }
  };
  std::vector<std::thread> threads(std::max(1U, std::thread::hardware_concurrency()));
  for (std::thread& thread : threads) thread = std::thread(work);
  for (std::thread& thread : threads) thread.join();
  if (!failed) std::puts(cat("all promises held for ", count, " seeds").c_str());
  return failed ? 1 : 0;
}

}  // namespace holdfast
