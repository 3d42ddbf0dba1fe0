// Finds and combines the config files, in Salt's order.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "agent/config/findings.h"
#include "agent/config/node.h"

namespace holdfast::config {

struct Sources {
  Node salt = Node::empty_map();  // `minion`, then `default_include`, then `include`.
  Node toml = Node::empty_map();
  std::vector<std::string> files;
  Snapshot snapshot;  // Without an id, unless it was restored.
  bool restored = false;
};

// `minion` in the directory. As in Salt, SALT_MINION_CONFIG takes the place of /etc/salt/minion and
// of no other, if it names a file. Includes are still found from the directory.
std::filesystem::path main_file(const std::filesystem::path& directory);

// A file that cannot be read is an error, and gives no more than its paths to the daemon.
Sources read_sources(const std::filesystem::path& directory, Findings& findings);
Sources read_sources(const Snapshot& snapshot, Findings& findings);

}  // namespace holdfast::config
