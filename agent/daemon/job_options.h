#pragma once

#include "agent/config/config.h"
#include "agent/jobs/options.h"
#include "agent/minion/groups.h"

namespace holdfast {

[[nodiscard]] jobs::Options job_options(const config::Config& config);
[[nodiscard]] minion::Options minion_options(const config::Config& config);

}  // namespace holdfast
