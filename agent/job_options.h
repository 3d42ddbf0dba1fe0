#pragma once

#include "agent/config/config.h"
#include "agent/jobs/options.h"

namespace holdfast {

[[nodiscard]] jobs::Options job_options(const config::Config& config);

}  // namespace holdfast
