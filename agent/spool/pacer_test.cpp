#include "agent/spool/pacer.h"

#include <gtest/gtest.h>

#include <queue>
#include <vector>

namespace holdfast::spool {
namespace {

TEST(Pace, LeavesItToAQuickMaster) {
  Pacer pacer(1);
  for (int answers = 0; answers < 10; ++answers) pacer.answered(1s, 20ms, 200);
  EXPECT_EQ(pacer.window(), Pacer::kMaxWindow);
  EXPECT_LE(pacer.ready_at(), 1s);
}

TEST(Pace, DoesNotMistakeALongPathOrALargeMessageForABusyMaster) {
  Pacer pacer(1);
  pacer.answered(1s, 600ms, 200);
  pacer.answered(9s, 8s, 1'000'000);
  EXPECT_LE(pacer.ready_at(), 1s);
}

TEST(Pace, KeepsToARate) {
  Pacer pacer(1);
  Uptime now = 1s;
  for (int sent = 0; sent < 3000; ++sent) {
    now = std::max(now, pacer.ready_at());
    pacer.sent(now, 300);
  }
  EXPECT_NEAR(to_seconds(now), 11, 0.02);
}

// Ten thousand minions with endless backlogs, and a master that takes 3 ms a message.
TEST(Pace, KeepsTheMasterBusyAndItsQueueShortUnderAWholeFleet) {
  constexpr Uptime kService = 3ms;
  constexpr Uptime kSettled = 5min;
  constexpr Uptime kEnd = 10min;
  std::vector<Pacer> fleet;
  using Turn = std::pair<Uptime, std::size_t>;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  for (std::size_t minion = 0; minion < 10'000; ++minion) {
    fleet.emplace_back(minion);
    turns.emplace(0, minion);
  }
  Uptime master_free{0};
  Uptime longest_wait{0};
  std::int64_t served = 0;
  while (turns.top().first < kEnd) {
    const auto [now, minion] = turns.top();
    turns.pop();
    Pacer& pacer = fleet[minion];
    for (std::size_t flights = pacer.window(); flights > 0; --flights) {
      master_free = std::max(master_free, now) + kService;
      pacer.answered(master_free, master_free - now, 200);
      served += now >= kSettled ? 1 : 0;
    }
    if (now >= kSettled) longest_wait = std::max(longest_wait, master_free - now);
    turns.emplace(std::max(master_free, pacer.ready_at()), minion);
  }
  EXPECT_LT(longest_wait, 8s);  // Unpaced, it is 30 s.
  EXPECT_GT(served, (kEnd - kSettled) / kService * 9 / 10);
}

}  // namespace
}  // namespace holdfast::spool
