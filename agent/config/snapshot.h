// A copy of all that one reading of the config saw, from which Config::restore makes it again.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace holdfast::config {

// It holds whatever secrets the config does. The `grains` file and the keys are no part of it.
struct Snapshot {
  std::string directory;
  std::string main_file;
  std::string id;
  std::map<std::string, std::string> files;                 // Each one's text, by its path.
  std::map<std::string, std::vector<std::string>> matches;  // What each include found.

  bool operator==(const Snapshot&) const = default;

  [[nodiscard]] std::string encode() const;
  // The error's code is ENOTSUP for the bytes of a newer release, and EBADMSG for damaged ones.
  [[nodiscard]] static Result<Snapshot> decode(std::string_view bytes);

  // Atomic and synced, so not for the loop.
  [[nodiscard]] Result<> save(const std::string& path) const;
  // Whoever can write the file could choose our master and our user, so one that is not root's or
  // ours alone fails with EPERM.
  [[nodiscard]] static Result<Snapshot> load(const std::string& path);
};

}  // namespace holdfast::config
