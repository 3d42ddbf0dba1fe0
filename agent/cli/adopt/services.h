// The two services under systemd, and the files that make one stand in for the other.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace holdfast::adopt {

inline constexpr const char* kOurUnit = "holdfast.service";
inline constexpr const char* kSaltUnit = "salt-minion.service";

// Blocks. Gives what the program printed, or fails with that if its status is not 0.
[[nodiscard]] Result<std::string> run_program(const std::vector<std::string>& command);

// Empty if systemd does not say.
[[nodiscard]] std::string unit_property(const std::string& unit, std::string_view property);

[[nodiscard]] bool stand_in_is_installed();

// Both can start from any state that either has left, and at every moment one of the two services
// would start if the machine were to boot.
[[nodiscard]] Result<> switch_to_holdfast();
[[nodiscard]] Result<> switch_to_salt();

}  // namespace holdfast::adopt
