#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "base/value.h"

namespace holdfast {

// Invalid UTF-8 is replaced, and map keys that are not text become text.
[[nodiscard]] std::string format_json(const Value& value, bool one_line = false);

[[nodiscard]] Result<Value> parse_json(std::string_view text);

}  // namespace holdfast
