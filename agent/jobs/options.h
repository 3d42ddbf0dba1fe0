#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "agent/jobs/lifecycle.h"
#include "agent/wire/msgpack.h"
#include "base/time.h"
#include "base/value.h"

namespace holdfast::jobs {

struct Options {
  std::string id;
  std::string state_dir;
  std::string cachedir;
  std::string runner;  // The path of holdfast-salt-job.
  std::string pid_file;

  // Salt's options as the files set them, for those that bear on what may run natively.
  Value salt;

  bool ack_events = false;
  bool legacy_start_event = true;
  std::vector<std::string> start_event_grains;
  Duration ping_interval{};  // Zero is off.

  Limits limits;
  wire::Limits result_limits;  // Of a result file.
  int64_t max_output_bytes = int64_t{64} << 20U;

  // Seconds by pattern of functions, where 0 is no deadline. The first that matches counts.
  Value timeouts;
  Duration long_after = 15min;
};

}  // namespace holdfast::jobs
