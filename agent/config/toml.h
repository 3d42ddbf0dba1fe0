// holdfast.toml, read into the same tree as Salt's files.
#pragma once

#include <optional>
#include <string>

#include "agent/config/findings.h"
#include "agent/config/node.h"

namespace holdfast::config {

std::optional<Node> parse_toml(const std::string& text, const std::string& file,
                               Findings& findings);

}  // namespace holdfast::config
