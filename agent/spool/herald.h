// Sends the signed events that are worth nothing once they are late, and so are never stored: the
// hello after each connection, and `present` from time to time, which covers for a lost hello.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "agent/api/masters.h"
#include "agent/spool/types.h"
#include "base/backoff.h"
#include "base/io/loop.h"
#include "base/io/mailbox.h"

namespace holdfast::spool {

class Herald {
 public:
  // `options` is read as it changes, and must outlive the herald.
  Herald(io::Loop& loop, api::Masters& masters, const Options& options, std::uint64_t seed);

  void connected(const api::ConnectEvent& event);
  void disconnected(const api::DisconnectEvent& event);
  void reconfigured();
  void set_complete_since(std::int64_t unix_seconds) { complete_since_ = unix_seconds; }

  // One attempt at `event.to.master`.
  void send(Event event, std::function<void(bool confirmed)> done);

 private:
  struct Connection {
    Value data;
    std::string hello_uid;  // Empty once the hello is confirmed or given up.
    Backoff retries;
    io::Timer timer;
  };

  void drops_changed(const api::DropsEvent& event);
  void announce(const std::string& master);
  void hello_answered(const std::string& master, const std::string& uid, bool confirmed);
  void plan_present(Connection& connection);

  io::Loop& loop_;
  api::Masters& masters_;
  const Options& options_;
  Random random_;
  std::string boot_id_;
  Value complete_since_;  // Nil until the ledger is open.
  std::map<std::string, Connection> connections_;
  std::map<std::uint64_t, api::Handle> requests_;
  std::uint64_t last_request_ = 0;
  io::Mailbox mailbox_;
  api::Handle on_drops_;
};

}  // namespace holdfast::spool
