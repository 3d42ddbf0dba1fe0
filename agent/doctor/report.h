// What the doctor has found: each step that it took, and a verdict for each master.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/reason.h"
#include "base/value.h"

namespace holdfast::doctor {

inline constexpr std::string_view kClockRemedy =
    "Set the clock of whichever machine is wrong, and keep it set by NTP (timedatectl set-ntp "
    "true)";

enum class Outcome { kOk, kWarning, kFailed };

struct Step {
  std::string check;    // "request_port"
  std::string address;  // empty for a step that concerns the whole master
  Outcome outcome = Outcome::kOk;
  std::string text;
};

struct Verdict {
  std::string cause;  // the name of a Reason, "wrong_transport" or "clock_skew"
  std::string detail;
  std::string remedy;
};

[[nodiscard]] Verdict verdict_for(const Fault& fault);

struct MasterReport {
  std::string name;
  std::string group;
  std::vector<Step> steps;
  // A minion could work with this master now, which does not mean that nothing needs mending.
  bool usable = false;
  std::optional<Verdict> verdict;  // empty if all is well
};

// An entry of `masters` in `holdfast doctor --json`.
[[nodiscard]] Value to_value(const MasterReport& report);

}  // namespace holdfast::doctor
