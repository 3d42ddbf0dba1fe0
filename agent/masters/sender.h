// Sends what is not worth a place in the spool, because it is soon stale: answers to probes, start
// events, the hello. It keeps a few messages in order, signs them, and gives each to a Request.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <variant>

#include "agent/masters/message.h"
#include "agent/masters/request.h"

namespace holdfast::masters {

class Sender {
 public:
  static constexpr size_t kMaxDeliveries = 1024;
  static constexpr Duration kAnswerLifetime = 30s;
  static constexpr Duration kEventLifetime = 60s;

  // A whole load, or an event to be signed.
  using Message = std::variant<Value, Event>;
  enum class Span : uint8_t { kAnyConnection, kThisConnection };

  Sender(io::Loop& loop, api::Masters& masters, std::string minion_id);
  Sender(const Sender&) = delete;
  Sender& operator=(const Sender&) = delete;

  // Each message goes when the master has answered the one before it. `done` is about the last, and
  // does not come if they are dropped or end with their connection.
  void send(const std::string& master, std::deque<Message> messages,
            Span span = Span::kAnyConnection, std::function<void(bool confirmed)> done = {});
  // A load that cannot be signed is left as it is.
  void sign(Value& load, std::string uid = "");

  [[nodiscard]] const std::string& minion_id() const { return minion_id_; }

 private:
  struct Delivery {
    std::string master;
    std::deque<Message> messages;
    Span span = Span::kAnyConnection;
    std::function<void(bool confirmed)> done;
    api::Handle hold;
    std::unique_ptr<Request> request;
  };
  using Place = std::list<Delivery>::iterator;

  void send_next(Place delivery);
  void conclude(Place delivery, const api::Reply& reply);

  io::Loop& loop_;
  api::Masters& masters_;
  std::string minion_id_;
  std::list<Delivery> deliveries_;
  bool overflowing_ = false;
  api::Handle on_disconnect_;
};

}  // namespace holdfast::masters
