#include "agent/jobs/courier.h"

#include "base/clock.h"
#include "base/log.h"

namespace holdfast::jobs {

Courier::Courier(io::Loop& loop, api::Masters& masters, spool::Spool& spool)
    : masters_(masters), spool_(spool), retry_(loop, [this] { retry(); }) {}

void Courier::send(const std::string& master, std::deque<Message> messages, Span span) {
  if (deliveries_.size() >= kMaxDeliveries) {
    if (!std::exchange(overflowing_, true)) {
      log::warning("dropping answers to pings: ", kMaxDeliveries, " already wait for a master");
    }
    return;
  }
  overflowing_ = false;
  for (Message& message : messages) {
    // The same in every attempt, so that the master's side can drop a repeat.
    if (auto* event = std::get_if<spool::Event>(&message)) event->uid = spool::new_uid();
  }
  attempt(deliveries_.insert(deliveries_.end(), {.master = master,
                                                 .messages = std::move(messages),
                                                 .span = span,
                                                 .deadline = mono_now() + kLifetime,
                                                 .hold = masters_.hold(master)}));
}

void Courier::disconnected(const std::string& master) {
  std::erase_if(deliveries_, [&master](Delivery& delivery) {
    if (delivery.master != master || delivery.span != Span::kThisConnection) return false;
    // One in flight stays for its callback, with nothing more to send.
    delivery.messages.resize(1);
    delivery.deadline = MonoTime();
    return !delivery.in_flight;
  });
}

void Courier::retry() {
  for (auto delivery = deliveries_.begin(); delivery != deliveries_.end(); ++delivery) {
    if (!delivery->in_flight) attempt(delivery);
  }
}

void Courier::attempt(Place delivery) {
  delivery->in_flight = true;
  const Message& message = delivery->messages.front();
  if (const auto* event = std::get_if<spool::Event>(&message)) {
    spool_.send_event_now(*event,
                          [this, delivery](bool confirmed) { conclude(delivery, confirmed); });
    return;
  }
  delivery->request = masters_.request(
      {.master = delivery->master, .load = std::get<Value>(message), .timeout = kLifetime},
      [this, delivery](const api::Reply& reply) {
        using Kind = api::RequestError::Kind;
        conclude(delivery, reply || reply.error().kind == Kind::kRefused ||
                               reply.error().kind == Kind::kTooLarge);
      });
}

void Courier::conclude(Place delivery, bool move_on) {
  delivery->in_flight = false;
  if (move_on) delivery->messages.pop_front();
  if (delivery->messages.empty() || (!move_on && mono_now() >= delivery->deadline)) {
    deliveries_.erase(delivery);
  } else if (move_on) {
    attempt(delivery);
  } else if (!retry_.running()) {
    retry_.start(kRetryInterval);
  }
}

}  // namespace holdfast::jobs
