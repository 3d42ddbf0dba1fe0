// What fips_mode asks of OpenSSL. The system's own follows the system's settings, so this concerns
// only the portable build.
#pragma once

#include "agent/config/config.h"

namespace holdfast {

// For each command that signs in or tries an algorithm, before it does.
[[nodiscard]] Result<> obey_fips_mode(const config::Config& config);

// A provider cannot be exchanged under the keys that are in use.
[[nodiscard]] Result<> check_same_provider(const config::Config& running,
                                           const config::Config& next);

}  // namespace holdfast
