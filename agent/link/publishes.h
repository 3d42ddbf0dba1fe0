// Turns the envelopes of one subscription into jobs: verified, opened, in order, and no replays.
// A master changes its shared key without a word, so a publish that does not open is kept while
// we sign in again.
#pragma once

#include <deque>
#include <functional>

#include "agent/link/session.h"
#include "agent/wire/serial_window.h"

namespace holdfast::link {

class Publishes {
 public:
  static constexpr size_t kMostHeld = 10'000;
  static constexpr size_t kMostHeldBytes = size_t{256} << 20U;

  // `serials` is shared by all subscriptions to this master. Neither callback may destroy
  // this, and `on_drop` may be unset.
  Publishes(const Context& context, Session& session, std::string master,
            wire::SerialWindow& serials, std::function<void(Value load)> on_job,
            std::function<void(api::Drops)> on_drop = {});

  void take(Result<Value> envelope);
  void handle_signed_in();
  // Jobs are held until the master has been announced.
  void open();
  void close();
  [[nodiscard]] bool empty() const { return held_.empty(); }

 private:
  struct Held {
    std::string sealed;
    size_t size = 0;
    uint64_t sign_ins_before = 0;
  };

  void drain();
  void deliver(std::string packed, const wire::SealKey& key);
  void drop(std::string why);
  void drop(const wire::BadPublish& bad);

  const Context& context_;
  Session& session_;
  std::string master_;
  wire::SerialWindow& serials_;
  std::function<void(Value)> on_job_;
  std::function<void(api::Drops)> on_drop_;
  bool open_ = false;
  std::deque<Held> held_;
  size_t held_bytes_ = 0;
  std::optional<wire::SealKey> key_;
  // For publishes that were on their way when the key changed.
  std::optional<wire::SealKey> previous_key_;
  MonoTime previous_key_until_{};
  MonoTime drops_since_{};
  int drops_ = 0;
};

}  // namespace holdfast::link
