// Whether a master's publishes arrive, where no ping can tell: behind a broker, and from a
// publisher that answers none. The master's extension says how many it has made. If that number has
// grown, and no publish has come by the end of a grace, they do not.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "base/time.h"

namespace holdfast::failover {

class PublishCount {
 public:
  // A broker passes a publish on only when it has all of it.
  static constexpr Duration kShortestGrace = 10s;
  // So that it takes the place of the sealed probe of the workers, and adds none.
  static constexpr int kIntervalsBetweenQuestions = 3;

  // Any part of one.
  void handle_publish(MonoTime now) { heard_at_ = now; }
  // A master that has restarted may have the extension now.
  void handle_signed_in() { ask_at_ = {}; }

  // True if the count is to be asked for. `interval` is that of the workers' probes.
  [[nodiscard]] bool should_ask(Duration interval, MonoTime now) {
    if (now < ask_at_) return false;
    grace_ = std::max(interval, kShortestGrace);
    ask_at_ = now + kIntervalsBetweenQuestions * interval;
    return true;
  }

  // True if publishes have been missed. No count is the answer of a master that cannot tell.
  [[nodiscard]] bool handle_answer(std::optional<uint64_t> count, MonoTime asked_at, MonoTime now) {
    if (!count) ask_at_ = kNever;
    // A new shared key starts the count again.
    const bool owed = count && count_ && *count > *count_ && heard_at_ < counted_at_;
    if (owed) {
      overdue_at_ = std::min(overdue_at_, now + grace_);
      if (asked_at < overdue_at_) {
        ask_at_ = overdue_at_;
        return false;
      }
    }
    count_ = count;
    counted_at_ = asked_at;
    overdue_at_ = kNever;
    return owed;
  }

 private:
  std::optional<uint64_t> count_;
  MonoTime counted_at_{};  // when it was asked for: a later publish may overtake the answer
  MonoTime heard_at_{};
  MonoTime ask_at_{};
  MonoTime overdue_at_ = kNever;
  Duration grace_ = kShortestGrace;
};

}  // namespace holdfast::failover
