#include "agent/trial/trial.h"

namespace holdfast::trial {
namespace {

std::string standing_of(const Trial& trial) {
  switch (trial.state) {
    case State::kPreparing:
    case State::kChanging:
    case State::kProving:
      if (trial.awaits_boot) return "The machine is going down. The trial goes on once it is up";
      return cat("On trial, until a new connection proves it or none has been made for ",
                 seconds_text(trial.timeout));
    case State::kUndoing:
      return cat("Being undone: ", trial.cause);
    case State::kChecking:
    case State::kUndone:
      return cat("Undone: ", trial.cause);
    case State::kKept:
      return "Kept: a master answered a new connection";
    case State::kUnproven:
      return "Kept, but the trial proves nothing: no master answered before the change either";
    case State::kCutOff:
      return cat("Undone, and still cut off: ", trial.cause);
    case State::kWithdrawn:
      break;
  }
  return cat("Not begun: ", trial.cause);
}

}  // namespace

std::string describe(const Trial& trial) {
  return cat(standing_of(trial), trial.finding.empty() ? "" : ". The doctor found: ", trial.finding,
             trial.trouble.empty() ? "" : ". Also: ", trial.trouble);
}

Value to_value(const Trial& trial) {
  const auto or_nil = [](const std::string& text) { return text.empty() ? Value() : Value(text); };
  return Value::map({{"trial", trial.id},
                     {"name", trial.name},
                     {"state", words_of(trial.state).at(static_cast<size_t>(trial.state))},
                     {"open", !trial.over()},
                     {"timeout_seconds", to_seconds(trial.timeout)},
                     {"finding", or_nil(trial.finding)},
                     {"trouble", or_nil(trial.trouble)},
                     {"comment", describe(trial)}});
}

}  // namespace holdfast::trial
