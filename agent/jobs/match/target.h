// Whether a published job is meant for this minion.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "agent/jobs/match/answer.h"
#include "base/value.h"

namespace holdfast::match {

struct Facts {
  std::string_view id;
  const Value* grains = nullptr;                // Null while they are not known.
  std::span<const std::string> inexact_grains;  // Only Salt can look inside these.
  const Value* pillar = nullptr;
  // Salt has not collected the grains, so that one is absent says nothing about the machine.
  bool partial_grains = false;
  // The pillar rendered with errors, so what it lacks says nothing either.
  bool partial_pillar = false;
};

// `load` has `tgt`, and may have `tgt_type` and `delimiter`.
[[nodiscard]] Answer is_targeted(const Value& load, const Facts& facts);

}  // namespace holdfast::match
