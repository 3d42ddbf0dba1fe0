// Sends the signed events that are worth nothing once they are late, and so are never stored: the
// hello after each connection, and `present` from time to time, which covers for a lost hello.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "agent/api/masters.h"
#include "agent/masters/sender.h"
#include "base/backoff.h"
#include "base/io/loop.h"

namespace holdfast::masters {

class Presence {
 public:
  struct Options {
    std::string version;        // Of the program.
    Duration interval = 15min;  // Zero is off.
    // Unix seconds from which the ledger has every job; nil until it is open.
    std::function<Value()> complete_since;
  };

  // Build it before whatever else sends on a connection, so that the hello goes first.
  Presence(io::Loop& loop, api::Masters& masters, Sender& sender, Options options,
           std::uint64_t seed);
  Presence(const Presence&) = delete;
  Presence& operator=(const Presence&) = delete;

  void set_interval(Duration interval);

 private:
  struct Connection {
    Value data;
    std::string hello_uid;  // Empty once the hello is confirmed or given up.
    Backoff retries;
    io::Timer timer;
  };

  void drops_changed(const api::DropsEvent& event);
  void connected(const api::ConnectEvent& event);
  void announce(const std::string& master);
  void hello_answered(const std::string& master, const std::string& uid, bool confirmed);
  void plan_present(Connection& connection);

  io::Loop& loop_;
  api::Masters& masters_;
  Sender& sender_;
  Options options_;
  Random random_;
  std::string boot_id_;
  std::map<std::string, Connection> connections_;
  api::Handle on_connect_;
  api::Handle on_disconnect_;
  api::Handle on_drops_;
};

}  // namespace holdfast::masters
