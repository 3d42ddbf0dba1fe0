// Which of a name's addresses to try, and when (RFC 8305). Attempts start 250 ms apart, or at once
// when all before them have failed, and go on side by side until the caller has a winner.
#pragma once

#include <optional>
#include <vector>

#include "base/address.h"
#include "base/time.h"

namespace holdfast::failover {

class AddressRace {
 public:
  static constexpr Duration kStagger = 250ms;
  static constexpr size_t kMostAttempts = 32;

  // `favourite` worked last time and goes first; `shunned` answered but did not work and goes last.
  AddressRace(std::optional<IpAddress> favourite, std::optional<IpAddress> shunned)
      : favourite_(favourite), shunned_(shunned) {}

  // The newest answer replaces those addresses that have not been tried yet.
  void handle_addresses(const std::vector<IpAddress>& addresses);
  void handle_failure();
  // An address to try now. Call it until it gives none.
  [[nodiscard]] std::optional<IpAddress> poll_attempt(MonoTime now);

  [[nodiscard]] MonoTime next_deadline() const { return waiting_.empty() ? kNever : next_start_; }
  // Nothing runs and nothing is left to try.
  [[nodiscard]] bool lost() const { return waiting_.empty() && running_ == 0; }

 private:
  std::optional<IpAddress> favourite_;
  std::optional<IpAddress> shunned_;
  std::vector<IpAddress> waiting_;
  std::vector<IpAddress> tried_;
  size_t running_ = 0;
  MonoTime next_start_{};
};

}  // namespace holdfast::failover
