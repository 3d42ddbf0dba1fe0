// Owners of libuv handles. All of base/io makes two promises: no callback comes before the call
// that started it has returned, and none after its owner is destroyed. An owner may be destroyed
// from inside its own callback, and must be destroyed before its loop.
#pragma once

#include <functional>
#include <memory>

#include "base/time.h"

struct uv_loop_s;

namespace holdfast::io {

class Loop {
 public:
  Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();

  // Returns after stop(), or when nothing is left to wait for.
  void run();
  void stop();
  // For commands and tests. False if the time ran out first.
  bool run_until(const std::function<bool()>& done, Duration limit);

  [[nodiscard]] uv_loop_s* raw() const { return loop_.get(); }

 private:
  std::unique_ptr<uv_loop_s> loop_;
};

namespace detail {
// The heap block of a handle, which libuv's close callback frees.
struct Block;
struct CloseBlock {
  void operator()(Block* block) const;
};
using BlockPtr = std::unique_ptr<Block, CloseBlock>;
}  // namespace detail

// Fires once for each start, and never early.
class Timer {
 public:
  Timer(Loop& loop, std::function<void()> on_fire);

  // Each replaces the deadline before it. kNever stops the timer.
  void start(Duration delay);
  void start_at(MonoTime deadline);
  void stop();
  [[nodiscard]] bool running() const;

 private:
  detail::BlockPtr block_;
};

}  // namespace holdfast::io
