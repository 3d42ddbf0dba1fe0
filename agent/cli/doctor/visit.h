// One visit to one address of a master, by the daemon's own link::Path. It blocks, on a loop of its
// own, and lets no job through.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/cli/doctor/report.h"
#include "agent/link/options.h"

namespace holdfast::doctor {

struct Findings {
  std::vector<Step> steps;
  std::optional<Verdict> verdict;  // empty if the master works at this address
};

// `options` must be read-only, and have a sign_in_timeout.
[[nodiscard]] Findings visit(const link::Options& options, const link::MasterSpec& master,
                             const IpAddress& address);

}  // namespace holdfast::doctor
