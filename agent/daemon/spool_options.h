#pragma once

#include <string>

#include "agent/config/config.h"
#include "agent/spool/types.h"

namespace holdfast {

[[nodiscard]] inline std::string spool_directory(const config::Paths& paths) {
  return paths.state_dir / "spool";
}

[[nodiscard]] spool::Options spool_options(const config::Config& config);

}  // namespace holdfast
