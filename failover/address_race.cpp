#include "failover/address_race.h"

#include <algorithm>

namespace holdfast::failover {

void AddressRace::handle_addresses(const std::vector<IpAddress>& addresses) {
  waiting_ = addresses;
  std::erase_if(waiting_, [this](const IpAddress& address) {
    return std::find(tried_.begin(), tried_.end(), address) != tried_.end();
  });
  const auto rank = [this](const IpAddress& address) {
    return address == shunned_ ? 2 : address == favourite_ ? 0 : 1;
  };
  std::stable_sort(waiting_.begin(), waiting_.end(),
                   [&](const IpAddress& a, const IpAddress& b) { return rank(a) < rank(b); });
  waiting_.resize(std::min(waiting_.size(), kMostAttempts - tried_.size()));
}

void AddressRace::handle_failure() {
  --running_;
  next_start_ = {};
}

std::optional<IpAddress> AddressRace::poll_attempt(MonoTime now) {
  if (now < next_deadline()) return std::nullopt;
  tried_.push_back(waiting_.front());
  waiting_.erase(waiting_.begin());
  ++running_;
  next_start_ = now + kStagger;
  return tried_.back();
}

}  // namespace holdfast::failover
