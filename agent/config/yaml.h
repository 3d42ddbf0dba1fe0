// YAML as Salt's loader reads it.
#pragma once

#include <optional>
#include <string>

#include "agent/config/findings.h"
#include "agent/config/node.h"

namespace holdfast::config {

// A file of options: a map, or nothing at all. `text` is as read_text_file gives it.
std::optional<Node> parse_yaml(const std::string& text, const std::string& file,
                               Findings& findings);

// Types an unquoted scalar by the rules of YAML 1.1, but for Salt's one change: 010 is ten.
Node plain_scalar(std::string text);

}  // namespace holdfast::config
