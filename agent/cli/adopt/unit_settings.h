// What the operator has added to salt-minion.service, made into a drop-in for holdfast.service.
#pragma once

#include <string>
#include <vector>

#include "agent/config/layout.h"
#include "base/result.h"

namespace holdfast::adopt {

struct UnitFile {
  std::string path;
  std::string text;
  bool packaged = false;  // Of Salt's own unit, only the user and the environment are wanted.
};

struct CarriedSettings {
  std::string drop_in;  // Empty if there is nothing to carry.
  // For people. They name settings and never values, which may be secret.
  std::vector<std::string> notes;
  bool world_readable = true;
};

// Pure. `files` are in the order in which systemd reads them. It fails, with file and line, at a
// setting that would change what holdfast does in a way that cannot be carried over.
[[nodiscard]] Result<CarriedSettings> carry_over(const std::vector<UnitFile>& files,
                                                 const config::Layout& layout);

// For the unit that systemd has loaded, with its drop-ins.
[[nodiscard]] Result<CarriedSettings> read_salts_settings(const config::Layout& layout);
[[nodiscard]] Result<> install_settings(const CarriedSettings& settings);

}  // namespace holdfast::adopt
