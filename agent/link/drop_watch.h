// Whether one master's jobs arrive. Any drop raises the alarm, and any publish that is taken ends
// it. So that one stray on a quiet master is no alarm for ever, it also ends by itself, unless its
// cause is a setting or it has happened several times in a row.
#pragma once

#include <optional>

#include "agent/api/masters.h"

namespace holdfast::link {

class DropWatch {
 public:
  static constexpr Duration kStrayLife = 5min;
  static constexpr uint64_t kLastingRun = 3;

  void handle_taken() {
    ++taken_;
    run_ = 0;
    drops_.reset();
  }

  void handle_dropped(api::Drops drops, MonoTime now) {
    ++dropped_;
    // A stray says nothing about a setting that was in the way before it.
    if (++run_ > 1 && drops_ && from_setting_ && !drops.lasting) return;
    from_setting_ = drops.lasting;
    drops.lasting = drops.lasting || run_ >= kLastingRun;
    drops_ = std::move(drops);
    last_ = now;
  }

  void recall(api::Drops drops) {
    drops_ = std::move(drops);
    from_setting_ = true;
    run_ = 1;
  }

  void handle_timeout(MonoTime now) {
    if (now >= next_deadline()) drops_.reset();
  }

  [[nodiscard]] MonoTime next_deadline() const {
    return drops_ && !drops_->lasting ? last_ + kStrayLife : kNever;
  }
  [[nodiscard]] const std::optional<api::Drops>& drops() const { return drops_; }
  [[nodiscard]] uint64_t taken() const { return taken_; }
  [[nodiscard]] uint64_t dropped() const { return dropped_; }

 private:
  std::optional<api::Drops> drops_;
  bool from_setting_ = false;
  MonoTime last_{};
  uint64_t run_ = 0;
  uint64_t taken_ = 0;
  uint64_t dropped_ = 0;
};

}  // namespace holdfast::link
