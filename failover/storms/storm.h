// A whole fleet, with the real policies, against masters that have the measured costs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/time.h"

namespace holdfast::failover::storms {

struct Setting {
  size_t minions = 0;
  size_t cores = 0;  // of each master, which has a worker for each
  bool tcp = false;
  bool extension = false;
  // False takes all pacing away, to show what it does.
  bool paced = true;
  uint64_t seed = 1;
};

struct Storm {
  std::string name;
  Duration took{};           // until the master has answered the last
  Duration to_notice{};      // the longest that a single minion would need to find out
  Duration own_work{};       // the least time in which it could
  double sign_ins_each = 0;  // without the renewals that fell due meanwhile
  double pillars_each = 0;
  size_t false_alarms = 0;
  size_t not_back = 0;
  Duration longest_queue{};
};

struct Report {
  std::vector<Storm> storms;
  // Afterwards, at rest.
  double cores_for_probes = 0;
  Duration longest_probe_interval{};
  size_t false_alarms_at_rest = 0;
};

// All start at once; the master restarts, and rotates its key; all fail over, and back.
[[nodiscard]] Report simulate(const Setting& setting);
// The promises of docs/fleet.md that were not kept.
[[nodiscard]] std::vector<std::string> broken_promises(const Setting& setting,
                                                       const Report& report);

}  // namespace holdfast::failover::storms
