#pragma once

#include <pwd.h>

#include <string>

#include "base/result.h"

namespace holdfast {

// Gives this process the user's id and groups, for good. That takes root.
[[nodiscard]] Result<> switch_to_user(const passwd& user);

// The same with the owner of `path`, unless we are its owner already.
[[nodiscard]] Result<> switch_to_owner_of(const std::string& path);

}  // namespace holdfast
