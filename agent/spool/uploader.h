// Takes messages out of the outbox and to the masters.
//
// Each route of the outbox is a lane, open while it has a master to go to:
//   owed to a master     that master, active or draining
//   owed to a group      the group's active master, one message at a time
//   copies               the group's active master, while the one that is owed is away
// A chain has at most one message in flight, which keeps a job's events ahead of its result. Chains
// that get a message while their master is there go first; the rest, the backlog, is paced.
//
// A master gets one large result at a time. That takes no other message's place, and leaves the
// order of its group's lane.
//
// A message that a master refuses is put off, for longer each time, and what is behind it goes on.
// One that gets no answer keeps its place, unless that happens three times.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/api/masters.h"
#include "agent/spool/disk_thread.h"
#include "agent/spool/outbox.h"
#include "agent/spool/pacer.h"
#include "base/backoff.h"
#include "base/io/loop.h"

namespace holdfast::spool {

class Uploader {
 public:
  // `options` is read as it changes, and must outlive the uploader.
  Uploader(io::Loop& loop, api::Masters& masters, DiskThread& disk, const Options& options,
           std::uint64_t seed);

  void connected(const api::ConnectEvent& event);
  void disconnected(const api::DisconnectEvent& event);
  // After a commit: update() with what the outbox holds, added() for each new message, pump().
  void update(const std::vector<Backlog>& backlogs);
  void added(const Destination& to, const std::string& chain);
  void pump();

  // Whether `group`, or if that is empty any group, has an active master.
  [[nodiscard]] bool reaches(const std::string& group) const;
  // Whether a message is on its way to a master, or about to be.
  [[nodiscard]] bool is_sending() const;
  [[nodiscard]] std::int64_t delivered() const { return delivered_; }

 private:
  struct Master {
    std::string group;
    bool active = true;  // Else draining.
    Uptime since{0};
    Pacer pacer;
  };
  struct Flight {
    Envelope envelope;
    std::string master;
    bool live = false;
    Uptime sent_at{0};
    api::Handle request;
    std::optional<Uptime> resting_until;  // It got no answer, and its chain waits.
  };
  struct Lane {
    std::int64_t messages = 0;
    bool looking = false;                    // The disk thread is picking its next message.
    std::optional<Uptime> look_at;           // None while there is known to be nothing.
    bool behind = true;                      // Its last message had waited for the connection.
    std::deque<std::string> live;            // Chains that go first.
    std::map<std::string, Flight> flights;   // By chain; a group's large result, by uid.
    std::map<std::int64_t, int> unanswered;  // By message id.
    api::Handle hold;
  };
  using Route = outbox::Route;

  [[nodiscard]] const std::string* active_master(const std::string& group) const;
  [[nodiscard]] const std::string* master_for(const Route& route) const;
  [[nodiscard]] bool takes_large(const Route& route) const;
  // Returns when the lane next needs a turn, unless something else gives it one.
  std::optional<Uptime> pump_lane(const Route& route, Lane& lane, Uptime now);
  void look_for_live(const Route& route, Lane& lane, const std::string& chain);
  void look_for_backlog(const Route& route, Lane& lane);
  void send(const Route& route, Message message, bool live);
  void answered(const Route& route, const std::string& chain, const api::Reply& reply);
  void no_answer(const Route& route, Flight& flight, const api::RequestError& error);
  void settle(const Route& route, const Flight& flight, outbox::Outcome outcome);
  static void put_first(Lane& lane, const std::string& chain);

  api::Masters& masters_;
  DiskThread& disk_;
  const Options& options_;
  Random random_;
  std::map<std::string, Master> reachable_;
  std::map<Route, Lane> lanes_;
  std::int64_t delivered_ = 0;
  io::Timer timer_;
};

}  // namespace holdfast::spool
