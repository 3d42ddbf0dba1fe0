// Keeps each group's profile across restarts, in `<state_dir>/profiles`.
#pragma once

#include <optional>
#include <string>

#include "agent/minion/profile.h"
#include "base/io/background_writer.h"

namespace holdfast::minion {

class ProfileStore {
 public:
  ProfileStore(io::Loop& loop, const std::string& state_dir, std::string id);

  [[nodiscard]] std::optional<Profile> recall(const std::string& group) const;
  // Writes in the background, and only what has changed.
  void remember(const std::string& group, const Profile& profile);

 private:
  io::BackgroundWriter writer_;
  std::string path_;
  std::string id_;
  Value records_;
  bool from_newer_release_ = false;
};

}  // namespace holdfast::minion
