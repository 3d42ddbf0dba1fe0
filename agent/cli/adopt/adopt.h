// Switches a running machine between salt-minion and holdfast, such that it is never left without
// a minion. It blocks, and is for the command line alone.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "base/time.h"

namespace holdfast::adopt {

struct Request {
  std::filesystem::path config_dir;
  bool config_dir_was_named = false;
  bool revert = false;
  bool dry_run = false;
  // A revert waits for neither holdfast's results nor salt-minion's connection.
  bool force = false;
  // This is the unit that a job has handed over to.
  bool from_job = false;
  // This is the unit that waits for the first publish.
  bool watch = false;
  // For a master's answer, from the start of either minion; and for holdfast's last results.
  Duration timeout = 60s;
};

enum class Ending {
  kAdopted,
  kReverted,
  kUnchanged,  // it was so already
  kDryRun,
  kHandedOver,
  kRefused,
  kRolledBack,
  kStranded,
};

// "rolled_back"
[[nodiscard]] std::string_view name_of(Ending ending);

struct Outcome {
  Ending ending = Ending::kRefused;
  std::string message;
};

using Tell = std::function<void(const std::string& step)>;

[[nodiscard]] Outcome run(const Request& request, const Tell& tell);

}  // namespace holdfast::adopt
