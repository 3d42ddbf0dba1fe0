#pragma once

#include <bitset>
#include <cstdint>
#include <deque>
#include <string>

namespace holdfast::wire {

// Drops replayed publishes. A master counts them from 1 for each shared key. While two
// subscriptions overlap they can arrive out of order, so the highest serial alone will not do.
class SerialWindow {
 public:
  static constexpr size_t kWidth = 16384;
  static constexpr size_t kKeysRemembered = 4;

  // False for a serial that was seen before, or that is too far behind to tell.
  [[nodiscard]] bool admit(const std::string& key_id, uint64_t serial);

 private:
  struct Seen {
    std::string key_id;
    uint64_t highest = 0;
    std::bitset<kWidth> behind;  // bit n stands for highest - n
  };
  std::deque<Seen> keys_;
};

}  // namespace holdfast::wire
