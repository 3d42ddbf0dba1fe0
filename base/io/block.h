// Private to base/io.
#pragma once

#include <uv.h>

#include "base/io/loop.h"

namespace holdfast::io::detail {

// A block outlives its owner until the loop's next turn, so a callback that is stored in it stays
// valid while it destroys that owner.
struct Block {
  Block() = default;
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  virtual ~Block() = default;

  virtual uv_handle_t* handle() = 0;
  // The owner is gone.
  virtual void release() { close(); }
  void close() {
    uv_close(handle(), [](uv_handle_t* closed) { delete static_cast<Block*>(closed->data); });
  }

  bool released = false;
};

template <typename Self, typename Uv>
struct BlockOf : Block {
  BlockOf() { handle_of()->data = static_cast<Block*>(this); }
  uv_handle_t* handle() override { return handle_of(); }

  template <typename Handle>
  static Self& of(Handle* raw) {
    return static_cast<Self&>(*static_cast<Block*>(raw->data));
  }
  static Self& in(const BlockPtr& owned) { return static_cast<Self&>(*owned); }

  Uv uv{};

 private:
  uv_handle_t* handle_of() { return reinterpret_cast<uv_handle_t*>(&uv); }
};

}  // namespace holdfast::io::detail
