// Whether this machine's OpenSSL has an algorithm, and its policy allows it. A failure has the code
// ENOTSUP, and its message ends with the remedy.
#pragma once

#include "agent/wire/algorithms.h"
#include "base/result.h"

namespace holdfast::wire {

// `option` is the setting of Salt's that asks for it.
[[nodiscard]] Result<> check_support(Signing signing, std::string_view option);
[[nodiscard]] Result<> check_support(Encryption encryption);
[[nodiscard]] Result<> check_support(const Algorithms& algorithms);

}  // namespace holdfast::wire
