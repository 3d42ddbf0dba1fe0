// The copy of the config that was last in force, which stands in when the files are refused.
#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <string_view>

#include "agent/config/config.h"
#include "base/file.h"

namespace holdfast::config {

// In the state directory. The daemon may have become a user who cannot make a file of root's, so it
// writes in place, and twice: whenever it is cut off, one of the two is whole.
inline constexpr std::array<std::string_view, 2> kLastGoodFiles = {"last-good-config",
                                                                   "last-good-config.spare"};

struct Starting {
  Config config;
  std::string refusal;  // Of the files, as Config::load gives it. Empty if `config` is theirs.
};

// What a start runs on: the files, or else the last good config, if it is this minion's.
[[nodiscard]] Result<Starting> starting_config(const std::filesystem::path& directory,
                                               const Config::Settings& overrides = {});

// The last good config of this directory, whoever's it is. `paths` are what can be read of the
// files. The error's code is ENOENT if there is none.
[[nodiscard]] Result<Config> find_last_good(const Paths& paths,
                                            const Config::Settings& overrides = {});

class LastGoodStore {
 public:
  // Call it under the daemon's lock, and before a change of user.
  [[nodiscard]] static Result<LastGoodStore> open(const Paths& paths);

  // It blocks. After a failure there is no copy: an older one may name a master that was removed.
  [[nodiscard]] Result<> keep(std::string_view encoded_snapshot) const;

 private:
  std::array<UniqueFd, kLastGoodFiles.size()> files_;
};

}  // namespace holdfast::config
