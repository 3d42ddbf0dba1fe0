#include "agent/python/watchdog.h"

#include <gtest/gtest.h>

namespace holdfast::python {
namespace {

using Verdict = Watchdog::Verdict;
using Outcome = std::pair<Verdict, Duration>;

// What becomes of a process within a day, and when, if it does this between every two checks.
Outcome fate_of(const std::function<void(Watchdog&, int64_t& cpu_ticks)>& act) {
  Watchdog watchdog({.silence = 120s, .step = 600s});
  int64_t cpu_ticks = 7;
  for (Duration time = 0s; time < 24h; time += watchdog.period()) {
    act(watchdog, cpu_ticks);
    const Verdict verdict = watchdog.check([cpu_ticks] { return cpu_ticks; });
    if (verdict != Verdict::kWell) return {verdict, time};
  }
  return {Verdict::kWell, 24h};
}

TEST(Watchdog, WaitsForAsLongAsStepsEnd) {
  int checks = 0;
  EXPECT_EQ(fate_of([&checks](Watchdog& dog, int64_t&) { dog.handle_word(++checks % 99 == 0); }),
            Outcome(Verdict::kWell, 24h));
}

TEST(Watchdog, GivesOneStepItsWholeTime) {
  EXPECT_EQ(fate_of([](Watchdog& dog, int64_t&) { dog.handle_word(false); }),
            Outcome(Verdict::kStuck, 600s));
  EXPECT_EQ(fate_of([](Watchdog&, int64_t&) {}), Outcome(Verdict::kStuck, 600s));
}

TEST(Watchdog, TakesSilenceForAHangUnlessTheProcessorIsInUse) {
  const auto after_one_word = [](int64_t ticks_a_check) {
    return fate_of([ticks_a_check, spoke = false](Watchdog& dog, int64_t& cpu_ticks) mutable {
      if (!std::exchange(spoke, true)) dog.handle_word(true);
      cpu_ticks += ticks_a_check;
    });
  };
  EXPECT_EQ(after_one_word(0), Outcome(Verdict::kSilent, 120s));
  EXPECT_EQ(after_one_word(1), Outcome(Verdict::kStuck, 600s));
}

}  // namespace
}  // namespace holdfast::python
