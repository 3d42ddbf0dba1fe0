// What systemd says of the two services. It blocks.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace holdfast::units {

inline constexpr const char* kOurUnit = "holdfast.service";

// `names` are joined by commas. None if systemd does not say.
[[nodiscard]] std::map<std::string, std::string> properties(const std::string& unit,
                                                            std::string_view names);
[[nodiscard]] std::string property(const std::string& unit, const std::string& name);

}  // namespace holdfast::units
