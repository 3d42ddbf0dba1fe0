#include "base/io/loop.h"

#include <algorithm>

#include "base/clock.h"
#include "base/io/block.h"
#include "base/result.h"

namespace holdfast::io {
namespace {

struct TimerBlock : detail::BlockOf<TimerBlock, uv_timer_t> {
  void arm() {
    uv_update_time(uv.loop);
    const auto delay = std::chrono::ceil<std::chrono::milliseconds>(deadline - mono_now());
    // libuv 1.44 never leaves its timer phase while a timer restarts itself with 0.
    uv_timer_start(&uv, &fire, static_cast<uint64_t>(std::max<int64_t>(delay.count(), 1)), 0);
  }

  static void fire(uv_timer_t* timer) {
    TimerBlock& self = of(timer);
    // libuv's clock counts whole milliseconds, and may be a coarse one.
    if (mono_now() < self.deadline) return self.arm();
    self.on_fire();
  }

  std::function<void()> on_fire;
  MonoTime deadline;
};

}  // namespace

void detail::CloseBlock::operator()(Block* block) const {
  block->released = true;
  block->release();
}

Loop::Loop() : loop_(std::make_unique<uv_loop_t>()) { HOLDFAST_CHECK(uv_loop_init(raw()) == 0); }

Loop::~Loop() {
  // All that can be left is the reaper of children.
  const auto close_leftover = [](uv_handle_t* handle, void*) {
    if (uv_is_closing(handle) == 0) static_cast<detail::Block*>(handle->data)->close();
  };
  uv_run(raw(), UV_RUN_NOWAIT);
  uv_walk(raw(), close_leftover, nullptr);
  while (uv_loop_close(raw()) == UV_EBUSY) uv_run(raw(), UV_RUN_NOWAIT);
}

void Loop::run() { uv_run(raw(), UV_RUN_DEFAULT); }

void Loop::stop() { uv_stop(raw()); }

bool Loop::run_until(const std::function<bool()>& done, Duration limit) {
  // A turn can run the timer that fulfils the condition and then block, so the wait is cut short.
  constexpr Duration kLongestTurn = 10ms;
  const MonoTime deadline = mono_now() + limit;
  Timer turn(*this, [this] { stop(); });
  while (!done()) {
    if (mono_now() >= deadline) return false;
    turn.start(kLongestTurn);
    uv_run(raw(), UV_RUN_ONCE);
  }
  return true;
}

Timer::Timer(Loop& loop, std::function<void()> on_fire) : block_(new TimerBlock) {
  TimerBlock& block = TimerBlock::in(block_);
  block.on_fire = std::move(on_fire);
  uv_timer_init(loop.raw(), &block.uv);
}

void Timer::start(Duration delay) { start_at(mono_now() + delay); }

void Timer::start_at(MonoTime deadline) {
  if (deadline == kNever) return stop();
  TimerBlock& block = TimerBlock::in(block_);
  block.deadline = std::max(deadline, MonoTime());
  block.arm();
}

void Timer::stop() { uv_timer_stop(&TimerBlock::in(block_).uv); }

bool Timer::running() const { return uv_is_active(block_->handle()) != 0; }

}  // namespace holdfast::io
