// What becomes of each option of Salt's minion that has no row in option.h.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "agent/config/option.h"
#include "base/value.h"

namespace holdfast::config {

struct Unsupported {
  std::string_view keys;    // Separated by spaces.
  std::string_view reason;  // A phrase, for a message and for the manual.
};

// These earn a warning.
std::span<const Unsupported> ignored_options();

// The entry that holds `key`, if `value` asks for anything.
const Unsupported* find_ignored(std::string_view key, const Value& value);

// The form of an option that has no row, but that our own Python computes with. Or null.
const Option* find_workers_option(std::string_view key);

// Whether `key` is one of Salt's or of holdfast's. Any other is taken for a module's setting.
bool is_known_option(std::string_view key);

// The option that an unknown `key` is probably a slip for, or nothing.
std::string_view suggest_option(std::string_view key);

}  // namespace holdfast::config
