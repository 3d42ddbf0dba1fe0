#include "agent/masters/sender.h"

#include <utility>

#include "base/clock.h"
#include "base/log.h"

namespace holdfast::masters {

Sender::Sender(io::Loop& loop, api::Masters& masters, std::string minion_id)
    : loop_(loop),
      masters_(masters),
      minion_id_(std::move(minion_id)),
      on_disconnect_(masters.on_disconnect([this](const api::DisconnectEvent& event) {
        std::erase_if(deliveries_, [&event](const Delivery& delivery) {
          return delivery.master == event.master && delivery.span == Span::kThisConnection;
        });
      })) {}

void Sender::send(const std::string& master, std::deque<Message> messages, Span span,
                  std::function<void(bool confirmed)> done) {
  // What ends with its connection is little, and a hello must get past a flood of pings.
  if (span == Span::kAnyConnection && deliveries_.size() >= kMaxDeliveries) {
    if (!std::exchange(overflowing_, true)) {
      log::warning("dropping answers to pings: ", kMaxDeliveries, " already wait for a master");
    }
    return;
  }
  overflowing_ = false;
  send_next(deliveries_.insert(deliveries_.end(), {.master = master,
                                                   .messages = std::move(messages),
                                                   .span = span,
                                                   .done = std::move(done),
                                                   .hold = masters_.hold(master)}));
}

void Sender::sign(Value& load, std::string uid) {
  const Signed covered{uid.empty() ? new_uid() : std::move(uid), to_unix_seconds(wall_now()),
                       digest_of(load)};
  if (const Result<> made = masters::sign(masters_, minion_id_, load, covered); !made) {
    log::warning("sending a message unsigned: ", made.error().message);
  }
}

void Sender::send_next(Place delivery) {
  Message message = std::move(delivery->messages.front());
  delivery->messages.pop_front();
  auto* event = std::get_if<Event>(&message);
  Value load = event != nullptr ? take_event_load(*event) : std::move(std::get<Value>(message));
  if (event != nullptr) sign(load, event->uid);
  delivery->request = std::make_unique<Request>(
      loop_, masters_,
      Request::Options{.master = delivery->master,
                       .timeout = event != nullptr ? kEventLifetime : kAnswerLifetime},
      std::move(load), [this, delivery](const api::Reply& reply) { conclude(delivery, reply); });
}

void Sender::conclude(Place delivery, const api::Reply& reply) {
  const bool stale = !reply && reply.error().kind == api::RequestError::Kind::kTimedOut;
  if (!stale && !delivery->messages.empty()) return send_next(delivery);
  const auto done = std::move(delivery->done);
  deliveries_.erase(delivery);
  if (done) done(reply && is_confirmation(*reply));
}

}  // namespace holdfast::masters
