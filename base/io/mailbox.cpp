#include "base/io/mailbox.h"

#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "base/io/block.h"
#include "base/result.h"

namespace holdfast::io {
namespace {

struct MailboxQueue {
  void post(Mailbox::Task task) {
    const std::lock_guard lock(mutex);
    if (wake == nullptr) return;
    tasks.push_back(std::move(task));
    uv_async_send(wake);
  }

  std::mutex mutex;
  std::vector<Mailbox::Task> tasks;
  uv_async_t* wake = nullptr;
};

struct MailboxBlock : detail::BlockOf<MailboxBlock, uv_async_t> {
  static void deliver(uv_async_t* async) {
    MailboxBlock& self = of(async);
    for (Mailbox::Task& task : self.take_tasks()) {
      if (self.released) return;
      std::exchange(task, nullptr)();
    }
  }

  std::vector<Mailbox::Task> take_tasks() {
    const std::lock_guard lock(queue->mutex);
    if (released) queue->wake = nullptr;
    return std::exchange(queue->tasks, {});
  }

  void release() override {
    take_tasks();
    close();
  }

  std::shared_ptr<MailboxQueue> queue = std::make_shared<MailboxQueue>();
};

}  // namespace

Mailbox::Mailbox(Loop& loop) : block_(new MailboxBlock) {
  MailboxBlock& block = MailboxBlock::in(block_);
  HOLDFAST_CHECK(uv_async_init(loop.raw(), &block.uv, &MailboxBlock::deliver) == 0);
  block.queue->wake = &block.uv;
}

void Mailbox::post(Task task) const { MailboxBlock::in(block_).queue->post(std::move(task)); }

Mailbox::Sender Mailbox::sender() const {
  return [queue = MailboxBlock::in(block_).queue](Task task) { queue->post(std::move(task)); };
}

void Mailbox::run_off_loop(Task work, Task done) const {
  const auto both = std::make_shared<Task>(
      [work = std::move(work), done = std::move(done), send = sender()]() mutable {
        work();
        if (done) send(std::move(done));
      });
  try {
    std::thread([both] { (*both)(); }).detach();
  } catch (const std::system_error&) {
    // Out of threads: a stalled loop is better than work that is never done.
    (*both)();
  }
}

}  // namespace holdfast::io
