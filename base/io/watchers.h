#pragma once

#include <functional>

#include "base/io/loop.h"

namespace holdfast::io {

class Signal {
 public:
  Signal(Loop& loop, int number, std::function<void()> on_signal);

 private:
  detail::BlockPtr block_;
};

// Watches a socket, pipe or other pollable descriptor that someone else owns, and makes it
// non-blocking. Destroy the watcher before the descriptor is closed.
class Poll {
 public:
  // An error on the descriptor shows as both readable and writable; the watch goes on.
  Poll(Loop& loop, int fd, std::function<void(bool readable, bool writable)> on_ready);

  void watch(bool readable, bool writable);

 private:
  detail::BlockPtr block_;
};

}  // namespace holdfast::io
