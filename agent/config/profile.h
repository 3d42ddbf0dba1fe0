// `[link] profile`: other defaults for a few options. What is set always wins.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

namespace holdfast::config {

inline constexpr std::string_view kProfileKey = "link.profile";
inline constexpr std::string_view kMetered = "metered";

struct ProfileDefault {
  std::string_view key;
  std::string_view fallback;  // as in Option
};

inline constexpr auto kMeteredDefaults = std::to_array<ProfileDefault>({
    // Well within what carriers' NATs allow an idle TCP connection.
    {"master_alive_interval", "60"},
    // A modem takes seconds to wake, and a false alarm costs as much as an idle half hour.
    {"link.probe_timeout", "5"},
    {"link.worker_probe_interval", "1200"},
    {"link.renew_interval", "7200"},
    {"spool.present_interval", "3600"},
    {"master_failback_interval", "300"},
    {"acceptance_wait_time_max", "300"},
    {"recon_max", "30000"},
});

[[nodiscard]] inline std::optional<std::string_view> metered_default(std::string_view key) {
  const auto* found = std::ranges::find(kMeteredDefaults, key, &ProfileDefault::key);
  return found != kMeteredDefaults.end() ? std::optional(found->fallback) : std::nullopt;
}

}  // namespace holdfast::config
