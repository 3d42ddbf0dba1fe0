#include "agent/link/window.h"

#include <gtest/gtest.h>

namespace holdfast::link {
namespace {

// A sender that always fills the window, on a line with a queue that has no end.
class DeepQueue {
 public:
  DeepQueue(double bytes_a_second, Duration round_trip)
      : rate_(bytes_a_second), round_trip_(round_trip) {}

  void run(Duration time) {
    for (const MonoTime end = now_ + time; now_ < end; now_ += 10ms) {
      const auto bytes = static_cast<size_t>(rate_ * use() / 100);
      window_ = policy_.handle_arrival(bytes, round_trip_, now_).value_or(window_);
    }
  }
  [[nodiscard]] double use() const { return std::min(1.0, under_way() / to_seconds(round_trip_)); }
  [[nodiscard]] Duration queue() const { return from_seconds(under_way()) - round_trip_; }
  void set_rate(double bytes_a_second) { rate_ = bytes_a_second; }

 private:
  [[nodiscard]] double under_way() const { return static_cast<double>(window_) / rate_; }

  double rate_;
  Duration round_trip_;
  MonoTime now_ = MonoTime() + 1h;
  Window policy_;
  size_t window_ = size_t{64} << 10U;
};

TEST(Window, FillsTheLineAndKeepsItsQueueShortAsTheRateChanges) {
  for (const Duration round_trip : {1ms, 100ms, 600ms}) {
    DeepQueue line(1, round_trip);
    for (const double rate : {250e3, 125e6, 125e3, 1.25e6}) {
      line.set_rate(rate);
      line.run(30s);
      EXPECT_EQ(line.use(), 1) << rate;
      EXPECT_LE(line.queue(), round_trip / 2 + 270ms) << rate;
    }
  }
}

TEST(Window, IsNotJudgedByPausesOrHeartbeats) {
  Window window;
  MonoTime now = MonoTime() + 1h;
  for (int i = 0; i < 20; ++i) EXPECT_FALSE(window.handle_arrival(60'000, 100ms, now += 1s));
  for (int i = 0; i < 20; ++i) EXPECT_FALSE(window.handle_arrival(30, 100ms, now += 100ms));
}

}  // namespace
}  // namespace holdfast::link
