// Which of a machine's minions `holdfast adopt` is about.
#pragma once

#include <filesystem>
#include <string>

#include "agent/cli/adopt/adopt.h"
#include "agent/config/layout.h"
#include "base/result.h"

namespace holdfast::adopt {

struct Minion {
  config::Layout layout;
  std::filesystem::path config_dir;
  bool adopted = false;  // As it was when this was asked.
};

// The one whose config was named; else the one that is adopted, or that is in use. It fails rather
// than guess between two. It blocks.
[[nodiscard]] Result<Minion> which_minion(const Request& request);

}  // namespace holdfast::adopt
