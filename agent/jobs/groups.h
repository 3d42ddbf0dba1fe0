#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "agent/jobs/group.h"

namespace holdfast::jobs {

// Makes each group when it is first named, since a reload or `master_type: func` can add one.
class Groups {
 public:
  Groups(io::Loop& loop, api::Masters& masters, const Options& options,
         std::function<void()> on_ready);

  Group& operator[](const std::string& name);
  [[nodiscard]] bool is_configured(const std::string& name) const;
  // Empty if no group has that master.
  [[nodiscard]] std::string name_for_master(const std::string& master) const;
  [[nodiscard]] Value status() const;

 private:
  io::Loop& loop_;
  api::Masters& masters_;
  const Options& options_;
  std::function<void()> on_ready_;
  ProfileStore store_;
  std::map<std::string, std::unique_ptr<Group>> groups_;
};

}  // namespace holdfast::jobs
