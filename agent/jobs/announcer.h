// The events by which masters know of a Salt minion: the start events and `minion_ping`.
#pragma once

#include <map>
#include <string>

#include "agent/jobs/executor.h"

namespace holdfast::jobs {

class Announcer {
 public:
  explicit Announcer(const Services& services);

  void connected(const api::ConnectEvent& event);
  // For when a group has become ready or the options have changed. A start event waits for fresh
  // grains and pillar, since it invites jobs.
  void advance();

 private:
  void send_start_events(const spool::Destination& to);
  void ping_masters();

  Services services_;
  std::map<std::string, std::string> owed_;  // Group to the master that has had no start event.
  io::Timer ping_timer_;
};

}  // namespace holdfast::jobs
