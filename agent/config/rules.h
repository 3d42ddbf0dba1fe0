// What no single row of the table can say: forms of values, and how options bear on one another.
#pragma once

#include "agent/config/config.h"
#include "agent/config/findings.h"

namespace holdfast::config {

// Brings `master_finger` and `ssl` into the one form that their users expect.
void normalize_trust(Config::Settings& settings, Findings& findings);

void check_rules(const Config& config, Findings& findings);

}  // namespace holdfast::config
