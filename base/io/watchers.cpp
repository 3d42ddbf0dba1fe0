#include "base/io/watchers.h"

#include "base/io/block.h"
#include "base/result.h"

namespace holdfast::io {
namespace {

struct SignalBlock : detail::BlockOf<SignalBlock, uv_signal_t> {
  std::function<void()> on_signal;
};

struct PollBlock : detail::BlockOf<PollBlock, uv_poll_t> {
  static void ready(uv_poll_t* poll, int status, int events) {
    PollBlock& self = of(poll);
    if (status < 0) {
      // libuv has stopped the watch.
      uv_poll_start(poll, self.events, &ready);
      events = UV_READABLE | UV_WRITABLE;
    }
    self.on_ready((events & UV_READABLE) != 0, (events & UV_WRITABLE) != 0);
  }

  std::function<void(bool, bool)> on_ready;
  int events = 0;
};

}  // namespace

Signal::Signal(Loop& loop, int number, std::function<void()> on_signal) : block_(new SignalBlock) {
  SignalBlock& block = SignalBlock::in(block_);
  block.on_signal = std::move(on_signal);
  HOLDFAST_CHECK(uv_signal_init(loop.raw(), &block.uv) == 0);
  uv_signal_start(
      &block.uv, [](uv_signal_t* signal, int) { SignalBlock::of(signal).on_signal(); }, number);
}

Poll::Poll(Loop& loop, int fd, std::function<void(bool, bool)> on_ready) : block_(new PollBlock) {
  PollBlock& block = PollBlock::in(block_);
  block.on_ready = std::move(on_ready);
  HOLDFAST_CHECK(uv_poll_init(loop.raw(), &block.uv, fd) == 0);
}

void Poll::watch(bool readable, bool writable) {
  PollBlock& block = PollBlock::in(block_);
  block.events = (readable ? UV_READABLE : 0) | (writable ? UV_WRITABLE : 0);
  uv_poll_start(&block.uv, block.events, &PollBlock::ready);
}

}  // namespace holdfast::io
