// What the daemon knows of this minion as one group of masters sees it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/value.h"

namespace holdfast::minion {

// What Salt's Python has found out about this machine.
struct Report {
  Value grains;
  // Those with a tuple or a set in them. It is a list here, but Salt does not search it as one.
  std::vector<std::string> inexact_grains;
  std::vector<std::string> environment;  // "NAME=value"; the daemon's own if empty.
  // Function name to whether Salt would answer just as the native one does. Nil if Python never
  // said.
  Value verdicts;
  bool native_matching = true;
};

enum class PillarState : uint8_t {
  kGuardsOnly,  // None has come since the start: it holds the guards that were last known.
  kPartial,     // Only one with errors has come. The guards that were last known lie over it.
  kWhole,
};

struct Profile : Report {
  bool collected_grains = false;  // By Salt, now or in an earlier run; else only the basic ones.
  Value pillar = Value::map();
  PillarState pillar_state = PillarState::kGuardsOnly;
  // Python has failed to bring the above, so the daemon fetches pillar itself.
  bool without_python = false;
};

// The guards of a pillar are what it forbids: its blackout and its lists of commands.
[[nodiscard]] Value guards_of(const Value& pillar);
// Each of `guards` replaces its kind in `pillar`.
void impose(Value& pillar, const Value& guards);

[[nodiscard]] bool is_blacked_out(std::string_view function, const Profile& profile);

// The part that may be written to disk. Of pillar, that is the guards alone.
[[nodiscard]] Value to_record(const Profile& profile);
[[nodiscard]] Profile from_record(const Value& record);

}  // namespace holdfast::minion
