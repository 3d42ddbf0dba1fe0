#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

namespace holdfast::api {

// Keeps a subscription, a request or a hold going; destroying or resetting it ends that. It may
// outlive what it came from.
class [[nodiscard]] Handle {
 public:
  Handle() = default;
  explicit Handle(std::function<void()> on_end) : on_end_(std::move(on_end)) {}
  Handle(Handle&& other) noexcept : on_end_(std::exchange(other.on_end_, nullptr)) {}
  Handle& operator=(Handle&& other) noexcept {
    Handle replaced(std::move(other));
    std::swap(on_end_, replaced.on_end_);
    return *this;
  }
  ~Handle() { reset(); }

  void reset() {
    if (const auto on_end = std::exchange(on_end_, nullptr)) on_end();
  }
  // Lets the thing run its course without an owner.
  void detach() { on_end_ = nullptr; }
  // For a handle that is built on another: what would have ended it.
  [[nodiscard]] std::function<void()> release() { return std::exchange(on_end_, nullptr); }
  explicit operator bool() const { return static_cast<bool>(on_end_); }

 private:
  std::function<void()> on_end_;
};

// Calls its subscribers in the order in which they subscribed. From inside a callback it is safe
// to subscribe (which takes effect with the next event) and to unsubscribe (at once).
template <typename Event>
class Hook {
 public:
  using Callback = std::function<void(const Event&)>;

  Handle subscribe(Callback callback) {
    std::erase_if(slots_, [](const auto& slot) { return !slot->subscribed; });
    slots_.push_back(std::make_shared<Slot>(Slot{std::move(callback)}));
    return Handle([weak = std::weak_ptr(slots_.back())] {
      if (const auto slot = weak.lock()) slot->subscribed = false;
    });
  }

  void fire(const Event& event) const {
    const auto slots = slots_;
    for (const auto& slot : slots) {
      if (slot->subscribed) slot->callback(event);
    }
  }

 private:
  struct Slot {
    Callback callback;
    bool subscribed = true;
  };
  std::vector<std::shared_ptr<Slot>> slots_;
};

}  // namespace holdfast::api
