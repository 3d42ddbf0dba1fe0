// Turns what was written into the one form that an option's type has.
#pragma once

#include "agent/config/findings.h"
#include "agent/config/node.h"
#include "agent/config/option.h"
#include "base/time.h"

namespace holdfast::config {

// Nil if the option is left empty, or is refused. A duration stays in the option's own unit.
Value coerce(const Option& option, const Node& node, Findings& findings);

Value default_value(const Option& option);

// The length of a bare 1; zero for a type that is no duration.
Duration unit_of(Type type);

// What a value of the type is, for the manual and for messages: "seconds".
std::string_view type_name(Type type);

}  // namespace holdfast::config
