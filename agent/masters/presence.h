// Sends the signed events that are worth nothing once they are late, and so are never stored:
//
//   hello    after each connection
//   present  from time to time, which covers for a lost hello; when what it says has changed; and
//            when the master's extension calls the roll
//   goodbye  at a stop, and to a working master that is left for another
//
// Between them the master knows the minion by its subscription's trail (wire/trail.h).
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

// The key of a publish that is no job, but the extension's answer to hellos.
inline constexpr std::string_view kAnswerKey = "holdfast_fleet";

class Presence {
 public:
  struct Options {
    std::string version;        // Of the program.
    Duration interval = 15min;  // Zero is off.
    // Unix seconds from which the ledger has every job; nil until it is open.
    std::function<Value()> complete_since;
    // A map of more fields. It is looked at this often, and a change is worth a `present`.
    std::function<Value()> condition = [] { return Value(); };
    Duration look_interval = 30s;
  };

  // Build it before whatever else sends on a connection, so that the hello goes first.
  Presence(io::Loop& loop, api::Masters& masters, Sender& sender, Options options,
           std::uint64_t seed);
  Presence(const Presence&) = delete;
  Presence& operator=(const Presence&) = delete;

  void set_interval(Duration interval);
  // The condition may have changed.
  void look_soon();
  // To every connected master; nothing is sent after it. `done` comes when all have answered, at
  // once if there is none, and perhaps never.
  void say_goodbye(std::string_view reason, std::function<void()> done);

 private:
  struct Connection {
    std::string group;
    Value data;
    std::string uid;  // Of what is being sent; empty once that is confirmed or given up.
    bool greeting = true;
    Backoff retries;
    io::Timer timer;
    MonoTime due = kNever;  // Of the next `present`.
    // What the master was last told, and when.
    MonoTime told_at{};
    Duration told_probe_interval{};
    Duration told_clock{};
    Value told_condition{};
    // From the extension's last answer: the time over which a whole fleet's events must spread.
    Duration spread{};
  };

  void connected(const api::ConnectEvent& event);
  void disconnected(const api::DisconnectEvent& event);
  void drops_changed(const api::DropsEvent& event);
  void take_answer(const std::string& master, const Value& answer);
  void look();
  void announce(const std::string& master);
  void describe(const std::string& master, Connection& connection);
  void send(const std::string& master);
  void answered(const std::string& master, const std::string& uid, bool confirmed);
  void plan_present(Connection& connection);
  void plan_within(Connection& connection, Duration limit);
  [[nodiscard]] Event goodbye(const std::string& master, std::string_view reason, Value successor);

  io::Loop& loop_;
  api::Masters& masters_;
  Sender& sender_;
  Options options_;
  Random random_;
  std::string boot_id_;
  std::string run_ = new_uid();  // Tells this daemon from a clone's, and from the one before it.
  uint64_t sequence_ = 0;
  bool leaving_ = false;
  std::map<std::string, Connection> connections_;
  std::map<std::string, std::string> last_faults_;  // By group, in words.
  std::map<std::string, Value> fleets_;             // By master, as its extension has told.
  io::Timer look_;
  api::Handle on_connect_;
  api::Handle on_disconnect_;
  api::Handle on_drops_;
  api::Handle on_renewal_;
  api::Handle on_publish_;
};

}  // namespace holdfast::masters
