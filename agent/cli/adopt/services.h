// The switch between the two services. packaging/scripts/switch does the work, so that it can also
// be done on a machine where this program does not run.
#pragma once

#include <string>

#include "base/result.h"

namespace holdfast::adopt {

inline constexpr const char* kOurDropIns = "/etc/systemd/system/holdfast.service.d";

// The unit that holdfast stands in for. Empty if the machine is not adopted.
[[nodiscard]] std::string adopted_unit();
[[nodiscard]] Result<> refresh_stand_in();

[[nodiscard]] Result<> switch_to_holdfast(const std::string& salts_unit);
[[nodiscard]] Result<> switch_to_salt(const std::string& salts_unit);
// The same in two steps. After the first, switch_to_holdfast() puts all back as it was.
[[nodiscard]] Result<> try_salt(const std::string& salts_unit);
[[nodiscard]] Result<> keep_salt(const std::string& salts_unit);

}  // namespace holdfast::adopt
