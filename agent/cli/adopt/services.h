// The switch between the two services. packaging/scripts/switch does the work, so that it can also
// be done on a machine where this program does not run.
#pragma once

#include "base/result.h"

namespace holdfast::adopt {

inline constexpr const char* kOurDropIns = "/etc/systemd/system/holdfast.service.d";

[[nodiscard]] bool stand_in_is_installed();
[[nodiscard]] Result<> refresh_stand_in();

[[nodiscard]] Result<> switch_to_holdfast();
[[nodiscard]] Result<> switch_to_salt();

}  // namespace holdfast::adopt
