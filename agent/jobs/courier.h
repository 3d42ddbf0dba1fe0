// Sends what is not worth a place in the spool, because it is soon stale: answers to probes, and
// start events. What a dying connection loses is tried again from memory, for a short while.
#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <string>
#include <variant>

#include "agent/api/masters.h"
#include "agent/spool/spool.h"
#include "base/io/loop.h"

namespace holdfast::jobs {

class Courier {
 public:
  static constexpr size_t kMaxDeliveries = 1024;
  static constexpr Duration kLifetime = 30s;
  static constexpr Duration kRetryInterval = 250ms;

  // A whole load, or an event to be signed.
  using Message = std::variant<Value, spool::Event>;
  enum class Span : uint8_t { kAnyConnection, kThisConnection };

  Courier(io::Loop& loop, api::Masters& masters, spool::Spool& spool);
  Courier(const Courier&) = delete;
  Courier& operator=(const Courier&) = delete;

  // Each message goes when the master has confirmed the one before it.
  void send(const std::string& master, std::deque<Message> messages,
            Span span = Span::kAnyConnection);
  void disconnected(const std::string& master);
  // For when a master has connected.
  void retry();

 private:
  struct Delivery {
    std::string master;
    std::deque<Message> messages;
    Span span = Span::kAnyConnection;
    MonoTime deadline;
    api::Handle hold;
    api::Handle request;
    bool in_flight = false;
  };
  using Place = std::list<Delivery>::iterator;

  void attempt(Place delivery);
  void conclude(Place delivery, bool move_on);

  api::Masters& masters_;
  spool::Spool& spool_;
  std::list<Delivery> deliveries_;
  bool overflowing_ = false;
  io::Timer retry_;
};

}  // namespace holdfast::jobs
