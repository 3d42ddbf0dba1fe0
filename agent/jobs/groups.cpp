#include "agent/jobs/groups.h"

#include <algorithm>

namespace holdfast::jobs {

Groups::Groups(io::Loop& loop, api::Masters& masters, const Options& options,
               std::function<void()> on_ready)
    : loop_(loop),
      masters_(masters),
      options_(options),
      on_ready_(std::move(on_ready)),
      store_(loop, options.state_dir, options.id) {}

Group& Groups::operator[](const std::string& name) {
  std::unique_ptr<Group>& group = groups_[name];
  if (!group) group = std::make_unique<Group>(loop_, masters_, options_, store_, name, on_ready_);
  return *group;
}

bool Groups::is_configured(const std::string& name) const {
  const std::vector<api::GroupNames> groups = masters_.groups();
  // With none at all, they are not known yet.
  return groups.empty() || std::ranges::count(groups, name, &api::GroupNames::name) != 0;
}

std::string Groups::name_for_master(const std::string& master) const {
  for (const api::GroupNames& group : masters_.groups()) {
    if (std::ranges::count(group.masters, master) != 0) return group.name;
  }
  return "";
}

Value Groups::status() const {
  Value list = Value::list();
  for (const auto& [name, group] : groups_) {
    if (is_configured(name)) list.push(group->status());
  }
  return list;
}

}  // namespace holdfast::jobs
