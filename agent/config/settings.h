// From parsed files to checked values, one key at a time.
#pragma once

#include "agent/config/config.h"
#include "agent/config/findings.h"
#include "agent/config/sources.h"

namespace holdfast::config {

// holdfast.toml's `[[group]]` is left to groups.h.
Config::Settings read_settings(const Sources& sources, Findings& findings);

}  // namespace holdfast::config
