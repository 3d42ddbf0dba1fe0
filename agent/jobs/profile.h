// What the daemon knows of this minion as one group of masters sees it.
#pragma once

#include <string>
#include <vector>

#include "base/value.h"

namespace holdfast::jobs {

struct Profile {
  Value grains;
  bool collected_grains = false;  // By Salt, now or in an earlier run; else only those configured.
  Value pillar;
  bool whole_pillar = false;  // Else `pillar` has no more than the last known blackout.
  // Function name to whether Salt would answer just as the native one does. Nil if Python never
  // said.
  Value verdicts;
  bool native_matching = true;
  std::vector<std::string> environment;  // "NAME=value"; the daemon's own if empty.
  // Python has failed to bring the above, so the daemon fetches pillar itself.
  bool without_python = false;
};

// The part that may be written to disk. Of pillar, that is the blackout alone.
[[nodiscard]] Value to_record(const Profile& profile);
[[nodiscard]] Profile from_record(const Value& record);

}  // namespace holdfast::jobs
