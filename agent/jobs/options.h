#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/time.h"
#include "base/value.h"

namespace holdfast::jobs {

struct Options {
  std::string id;
  std::string state_dir;
  std::string cachedir;
  std::string runner;  // The path of holdfast-salt-job.

  // Salt's options as the files set them, for those that bear on what may run natively.
  Value salt;
  // From the `grains` file and the config.
  Value configured_grains;

  bool ack_events = false;
  bool legacy_start_event = true;
  std::vector<std::string> start_event_grains;
  Duration ping_interval{};  // Zero is off.

  size_t max_processes = 1000;
  size_t max_waiting = 10'000;
  int64_t max_output_bytes = int64_t{64} << 20U;
  // How long jobs wait for Python to bring grains and pillar.
  Duration refresh_timeout = 60s;
};

}  // namespace holdfast::jobs
