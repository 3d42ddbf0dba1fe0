#pragma once

#include <functional>
#include <string>

#include "base/io/mailbox.h"
#include "base/result.h"

namespace holdfast::io {

// Keeps a file up to date from off the loop: one write at a time, and of those that wait only the
// newest. The first failure of a series is logged.
class BackgroundWriter {
 public:
  // Runs on another thread, so it must own all that it touches.
  using Write = std::function<Result<>()>;

  // `loss` opens the log line of a failure: "the metrics are out of date".
  BackgroundWriter(Loop& loop, std::string loss);

  void submit(Write write);
  [[nodiscard]] bool idle() const { return !writing_; }
  // Whether the last write that has ended failed.
  [[nodiscard]] bool failing() const { return failing_; }

 private:
  std::string loss_;
  Write waiting_;
  bool writing_ = false;
  bool failing_ = false;
  Mailbox mailbox_;
};

}  // namespace holdfast::io
