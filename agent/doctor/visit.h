// One visit to one address of a master, by the daemon's own link::Path. It blocks, on a loop of its
// own, and lets no job through.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/doctor/report.h"
#include "agent/link/options.h"
#include "base/clock.h"

namespace holdfast::doctor {

// By default a visit takes its time, and looks further into a fault.
struct Errand {
  MonoTime until = kNever;
  Value autosign_grains;
  std::function<void(const std::string& master_pem)> on_working;

  [[nodiscard]] bool hurried() const { return until != kNever; }
  [[nodiscard]] Duration at_most(Duration wait) const {
    return std::clamp<Duration>(until - mono_now(), 0s, wait);
  }
};

struct Findings {
  std::vector<Step> steps;
  std::optional<Verdict> verdict;  // empty if the master works at this address
};

// `options` must be read-only, and have a sign_in_timeout.
[[nodiscard]] Findings visit(const link::Options& options, const link::MasterSpec& master,
                             const IpAddress& address, const Errand& errand);

}  // namespace holdfast::doctor
