#include "agent/api/groups.h"

#include <algorithm>

namespace holdfast::api {

std::optional<std::string> group_of(const Masters& masters, std::string_view master) {
  for (const GroupNames& group : masters.groups()) {
    if (std::ranges::count(group.masters, master) != 0) return group.name;
  }
  return std::nullopt;
}

bool is_configured(const Masters& masters, std::string_view group) {
  const std::vector<GroupNames> groups = masters.groups();
  return groups.empty() || std::ranges::count(groups, group, &GroupNames::name) != 0;
}

std::optional<std::string> serving_master(const Masters& masters, std::string_view group,
                                          std::string_view preferred, bool any_group) {
  std::optional<std::string> in_group;
  std::optional<std::string> elsewhere;
  for (const MasterStatus& master : masters.status()) {
    const bool active =
        master.state == MasterState::kConnected || master.state == MasterState::kSuspect;
    if (master.name == preferred && (active || master.state == MasterState::kDraining)) {
      return master.name;
    }
    if (!active) continue;
    if (master.group == group) in_group = master.name;
    if (any_group && !elsewhere) elsewhere = master.name;
  }
  return in_group ? in_group : elsewhere;
}

}  // namespace holdfast::api
