// One change on trial: all that is known of it, and all that is stored.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "base/fields.h"
#include "base/time.h"
#include "base/value.h"

namespace holdfast::trial {

enum class State {
  kPreparing,  // The way back is being saved. Never stored.
  kChanging,
  kProving,  // The change is made.
  kUndoing,
  kChecking,  // It is undone; did that help?
  // The ends.
  kKept,
  kUnproven,   // Kept, since no master answered before it either.
  kUndone,     // And a master answers again.
  kCutOff,     // Undone, and still none does.
  kWithdrawn,  // Nothing was changed.
};

// These are stored, and are part of the stable interface.
constexpr auto words_of(State /*any*/) {
  return std::to_array<std::string_view>({"preparing", "changing", "proving", "undoing", "checking",
                                          "kept", "unproven", "undone", "cut_off", "withdrawn"});
}

struct Trial {
  std::string id;
  std::string name;  // For people. It reaches the log and the masters, so it holds no secret.
  Duration timeout{};
  Value plan;  // How to stop and undo the change. Only the owner of the trials reads it.

  State state = State::kPreparing;
  bool answered_before = false;
  bool running = false;      // Whatever makes the change may still be at work.
  bool awaits_boot = false;  // It is made, but the machine is going down.
  std::string boot;          // The one that `deadline` belongs to.
  MonoTime deadline;
  int restarts = 0;  // Of the watcher, since a master last answered.
  int undo_tries = 0;
  std::string cause;    // Why it is undone or withdrawn.
  std::string finding;  // Of the last proof before the undo, if that failed.
  std::string trouble;  // What went wrong with the undo, and after it.
  bool reported = false;

  [[nodiscard]] bool on_trial() const {
    return state == State::kChanging || state == State::kProving;
  }
  [[nodiscard]] bool over() const { return state >= State::kKept; }
  // Whether a watcher has anything left to do for it.
  [[nodiscard]] bool settled() const { return over() && reported; }
  bool operator==(const Trial&) const = default;

  HOLDFAST_FIELDS(trial, id, name, timeout, plan, state, answered_before, running, awaits_boot,
                  boot, deadline, restarts, undo_tries, cause, finding, trouble, reported)
};

// What came of one new connection: a look-up, both ports, a sign-in and a request.
struct Proof {
  bool answered = false;
  std::string finding;      // If not, the doctor's.
  bool going_down = false;  // The machine is, so the answer says nothing of how it will come up.
  // With no answer, an owner that knows more may say:
  bool excused = false;    // the change is not to blame, or not yet, so the trial goes on;
  bool condemned = false;  // or it is, for the reason in `finding`, and waiting will not help.
};

// Where it stands, in a sentence or two.
[[nodiscard]] std::string describe(const Trial& trial);
// As `status`, the event and the commands show it.
[[nodiscard]] Value to_value(const Trial& trial);

}  // namespace holdfast::trial
