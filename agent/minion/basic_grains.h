// The grains that every machine has, for when Salt has never collected any. A grain whose value in
// Salt cannot be told from here is left out: a target then counts it as unknown, not as different.
#pragma once

#include <string>
#include <string_view>

#include "base/value.h"

namespace holdfast::minion {

// Reads a few small files, and asks no name server.
[[nodiscard]] Value collect_basic_grains();
// A map of `ipv4` and `ipv6`.
[[nodiscard]] Value address_grains();

// From the texts of os-release and of the hosts file.
[[nodiscard]] Value os_grains(std::string_view os_release);
[[nodiscard]] Value name_grains(const std::string& hostname, std::string_view hosts);

}  // namespace holdfast::minion
