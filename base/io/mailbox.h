// The way from other threads back to the loop.
#pragma once

#include <functional>
#include <memory>

#include "base/io/loop.h"

namespace holdfast::io {

// Runs tasks on the loop, in the order in which they were posted. Posted from the loop itself,
// a task runs on the next turn, without a timer's millisecond.
class Mailbox {
 public:
  using Task = std::function<void()>;
  // Callable from any thread, also after the mailbox is gone: the task is then dropped.
  using Sender = std::function<void(Task)>;

  explicit Mailbox(Loop& loop);

  void post(Task task) const;
  [[nodiscard]] Sender sender() const;

  // Runs `work` on a thread of its own and then `done` on the loop. Nothing waits for that thread,
  // not even the end of the process, so `work` must own all that it touches. For rare blocking
  // calls; libuv's pool is no place for them, because exit joins it.
  void run_off_loop(Task work, Task done = {}) const;

 private:
  detail::BlockPtr block_;
};

}  // namespace holdfast::io
