// The one answer to which group a master is in, and which master takes a group's requests.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "agent/api/masters.h"

namespace holdfast::api {

// Nothing for a master that the config does not name.
[[nodiscard]] std::optional<std::string> group_of(const Masters& masters, std::string_view master);
// True of any name while there are no groups at all: they are not known yet.
[[nodiscard]] bool is_configured(const Masters& masters, std::string_view group);

// `preferred` for as long as it takes requests, else the group's active master, else with
// `any_group` that of another.
[[nodiscard]] std::optional<std::string> serving_master(const Masters& masters,
                                                        std::string_view group,
                                                        std::string_view preferred = {},
                                                        bool any_group = false);

}  // namespace holdfast::api
