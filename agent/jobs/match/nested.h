// Expressions such as `roles:web*` against grains or pillar: Salt's subdict_match.
#pragma once

#include <cstdint>
#include <string_view>

#include "agent/jobs/match/answer.h"
#include "base/value.h"

namespace holdfast::match {

enum class Comparison : uint8_t { kGlob, kRegex, kExact };

[[nodiscard]] Answer nested_matches(const Value& data, std::string_view expression,
                                    std::string_view delimiter, Comparison comparison);

}  // namespace holdfast::match
