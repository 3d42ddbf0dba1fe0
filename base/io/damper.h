#pragma once

#include <functional>

#include "base/io/loop.h"

namespace holdfast::io {

// Turns a burst of prompts into one call, and a stream of them into ever rarer calls.
class Damper {
 public:
  // A call comes `settle` after the first prompt. The gap between calls starts at `settle` too, and
  // doubles up to `longest_gap`, until that long has passed without a prompt.
  Damper(Loop& loop, Duration settle, Duration longest_gap, std::function<void()> on_due);

  void prompt();

 private:
  Duration settle_;
  Duration longest_gap_;
  Duration gap_;
  MonoTime last_due_;
  Timer timer_;
};

}  // namespace holdfast::io
