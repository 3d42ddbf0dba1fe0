#include "agent/link/publishes.h"

#include "base/clock.h"
#include "base/log.h"

namespace holdfast::link {

Publishes::Publishes(const Context& context, Session& session, std::string master,
                     wire::SerialWindow& serials, std::function<void(Value)> on_job,
                     std::function<void(api::Drops)> on_drop)
    : context_(context),
      session_(session),
      master_(std::move(master)),
      serials_(serials),
      on_job_(std::move(on_job)),
      on_drop_(std::move(on_drop)) {}

void Publishes::take(Result<Value> envelope) {
  if (!envelope) return drop(envelope.error().message);
  if ((*envelope)["enc"].text() != "aes" || !(*envelope)["load"].is_string()) {
    return drop("it is not sealed");
  }
  if (const KeyOptions& options = context_.key_options; options.verify_publishes) {
    const auto verified =
        wire::verify_publish(*envelope, session_.credentials()->master_key, options.allow_sha1);
    if (!verified) return drop(verified.error());
  }
  if (held_.size() >= kMostHeld || (!held_.empty() && held_bytes_ > kMostHeldBytes)) {
    return drop(cat(held_.size(), " others are waiting for a sign-in"));
  }
  const size_t size = (*envelope)["load"].text().size();
  held_bytes_ += size;
  held_.push_back({envelope->take("load").take_text(), size, session_.sign_ins_sent()});
  drain();
}

void Publishes::handle_signed_in() {
  constexpr Duration kPreviousKeyLife = 10s;
  const wire::SealKey& shared = session_.credentials()->shared;
  if (key_ && key_->id() != shared.id()) {
    log::info("Master ", master_, " has changed its shared key");
    previous_key_ = key_;
    previous_key_until_ = mono_now() + kPreviousKeyLife;
  }
  key_ = shared;
  drain();
}

void Publishes::open() {
  open_ = true;
  drain();
}

void Publishes::close() {
  open_ = false;
  if (!held_.empty())
    log::warning("Lost ", held_.size(), " unopened publishes from master ", master_);
  held_.clear();
}

void Publishes::drain() {
  if (previous_key_ && mono_now() > previous_key_until_) previous_key_.reset();
  while (open_ && key_ && !held_.empty()) {
    wire::SealKey key = *key_;
    auto packed = key.open_in_place(held_.front().sealed);
    if (!packed && previous_key_) {
      key = *previous_key_;
      packed = key.open_in_place(held_.front().sealed);
    }
    // Only a sign-in sent after the publish came is sure to bring its key.
    if (!packed && session_.generation() <= held_.front().sign_ins_before)
      return session_.sign_in(true);
    held_bytes_ -= held_.front().size;
    held_.pop_front();
    if (packed) {
      deliver(std::move(*packed), key);
    } else {
      drop(
          "it cannot be decrypted, even after a new sign-in. Does a load balancer send the two "
          "ports to different masters?");
    }
  }
}

void Publishes::deliver(std::string packed, const wire::SealKey& key) {
  auto load = wire::unpack_in_place(std::move(packed));
  if (!load) return drop(load.error().message);
  if (!load->is_map()) return drop("it holds no job");
  // Clusters count no serials; there the ledger alone stops a replay.
  if (const auto serial = (*load)["serial"].as_uint();
      serial && !serials_.admit(key.id(), *serial)) {
    return log::debug("Dropped a repeat of publish ", *serial, " from master ", master_);
  }
  on_job_(std::move(*load));
}

void Publishes::drop(std::string why) {
  drop(wire::BadPublish{{Reason::kPublishesDropped, std::move(why)}});
}

void Publishes::drop(const wire::BadPublish& bad) {
  if (on_drop_) {
    on_drop_({{bad.fault.reason, "a publish was dropped: " + bad.fault.detail}, bad.lasting});
  }
  constexpr int kMostLinesAMinute = 20;
  if (const MonoTime now = mono_now(); drops_ == 0 || now - drops_since_ > 1min) {
    drops_since_ = now;
    drops_ = 0;
  }
  if (++drops_ > kMostLinesAMinute) return;
  log::error("Dropped a publish from master ", master_, ": ", bad.fault.detail,
             drops_ == kMostLinesAMinute ? " (no more of these are logged this minute)" : "");
}

}  // namespace holdfast::link
