// The system's FIPS provider, for an OpenSSL that does not read the system's openssl.cnf.
#pragma once

#include "base/result.h"

namespace holdfast::wire {

// From then on OpenSSL uses no other provider's algorithms. Call it before any key is read, and
// before any thread starts.
[[nodiscard]] Result<> use_fips_provider();

}  // namespace holdfast::wire
