// The config as it takes effect, fit to be shown.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/config/config.h"
#include "agent/config/findings.h"

namespace holdfast::config {

struct Effective {
  std::string key;
  Value value;  // With whatever may be a secret hidden.
  std::string_view unit;
  Origin origin;
  std::string_view read_by;  // "holdfast", "salt" or "nothing"
};

// Every option that has a row, then every other that is set.
std::vector<Effective> effective_options(const Config& config);

// Whether the user and the files that the config names are there. It may block.
Findings check_against_machine(const Config& config);

}  // namespace holdfast::config
