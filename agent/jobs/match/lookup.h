// Paths such as `ip4_interfaces:eth0:0` into grains and pillar, as Salt follows them.
#pragma once

#include <string_view>

#include "agent/jobs/match/answer.h"
#include "base/value.h"

namespace holdfast::match {

struct Found {
  Answer answer = Answer::kNo;
  const Value* value = nullptr;  // With kYes; it points into the data.
};

[[nodiscard]] Found look_up(const Value& data, std::string_view path,
                            std::string_view delimiter = ":");

}  // namespace holdfast::match
