// What is known of one master's ZMTP heartbeats. Pure.
//
// From 3008 on a master sends one every 10 s on each connection, which is most of an idle minion's
// bytes and wake-ups. There are two ways round them, and a master may turn out to bear neither:
//
//   Our next probe stands in for the answer. The master takes any frame for one, but does not say
//   how long it waits.
//   ZMTP 2.0 has no heartbeats. libzmq 4.3.3 and 4.3.4 take its handshake for unfinished, and hang
//   up after 30 s.
#pragma once

#include <string>
#include <utility>

#include "base/time.h"

namespace holdfast::link {

class Heartbeats {
 public:
  // Salt's own settings send one after 10 s and wait 30 s. Quicker ones come with a shorter wait.
  static constexpr Duration kUsualInterval = 9s;
  static constexpr Duration kHandshakeLimit = 30s;
  static constexpr Duration kMargin = 5s;

  // On a subscription that ends at the master, and not at a broker.
  void handle_heard() { heard_ = true; }
  // `key` names the master's shared key, which a restart changes.
  void handle_hung_up(std::string key) { hung_up_with_ = std::move(key); }
  void handle_connected(const std::string& key) {
    if (std::exchange(hung_up_with_, {}) == key) impatient_ = true;
  }

  // About a connection over ZMTP 2.0. `age` counts from its handshake.
  void handle_old_refused() { ++old_failures_; }
  void handle_old_closed(Duration age) {
    if (std::chrono::abs(age - kHandshakeLimit) < kMargin) ++old_failures_;
  }
  void handle_old_alive(Duration age) {
    if (age > kHandshakeLimit + kMargin) old_failures_ = 0;
  }

  [[nodiscard]] bool answer_can_wait() const { return !impatient_; }
  [[nodiscard]] bool avoidable() const { return heard_ && !old_fails(); }
  // Then a slow upload, which otherwise needs ZMTP 2.0, is better off without.
  [[nodiscard]] bool old_only_harms() const { return !heard_ && old_fails(); }

 private:
  // Once may be a master that was stopping.
  [[nodiscard]] bool old_fails() const { return old_failures_ >= 2; }

  bool heard_ = false;
  bool impatient_ = false;
  int old_failures_ = 0;
  std::string hung_up_with_;
};

}  // namespace holdfast::link
