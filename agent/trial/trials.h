// Changes that are undone unless a master answers a new connection. Pure: time is a parameter, and
// what a change is, and how it is undone, is the owner's business.
//
//   preparing -> changing -> proving -> kept, or unproven
//       |           |          |
//       |           +----------+------> undoing -> checking -> undone, or cut off
//       +-----------+----------+------> withdrawn
//
// Timers:
//   the deadline   `timeout` after the last answer. Proofs go on while the change is being made, so
//                  a long change is not undone for being long, and one that hangs is no excuse.
//                  A proof that is excused keeps three quarters of the timeout ahead.
//   the next proof at once after a change or an undo; soon after a failure; else every quarter of
//                  the timeout
//   the next store only while the disk fails
//
// Invariants:
//   - Nothing is done, and nobody is told anything, before the state that asks for it is stored. If
//     the disk fails, no change begins, but those that have begun are still judged and undone.
//   - A change is kept only on a proof that began after the last change and the last undo ended.
//   - The trials are a stack. None is kept while a later one is on trial, and none is undone before
//     every later one that was on trial has been stopped and undone.
//   - An undo that is cut short is run again.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "agent/trial/trial.h"
#include "base/result.h"

namespace holdfast::trial {

inline constexpr Duration kShortestTimeout = 1s;
inline constexpr Duration kLongestTimeout = 24h;
inline constexpr size_t kMostOpenTrials = 16;
inline constexpr size_t kRememberedTrials = 16;
// How far past a deadline a proof that is under way may run.
inline constexpr Duration kOvertime = 3s;
// A watcher that finds the deadline past when it starts still tries for this long.
inline constexpr Duration kLastChance = 10s;
// Past these, a machine that keeps restarting gets no more time, and an undo that keeps ending its
// watcher, as a reboot does, is not run again.
inline constexpr int kMostRestarts = 3;
inline constexpr int kMostUndoTries = 3;

struct Action {
  enum class Kind {
    kStore,    // Sync `records`. Then handle_stored().
    kPrepare,  // Save the way back. Then handle_prepared(), with whether a master answers,
               // which needs no look if `trial.answered_before` says so.
    kProve,    // Try a new connection for at most `limit`. Then handle_proof() with `number`.
    kStop,     // End whatever is making the change, before the next action.
    kUndo,     // Then handle_undone().
    kReport,   // Tell the masters of its end. Then handle_reported().
  };

  Kind kind;
  Trial trial{};
  std::vector<Trial> records{};
  uint64_t number = 0;
  Duration limit{};
};

class Trials {
 public:
  // Takes up what an earlier watcher stored.
  Trials(std::vector<Trial> stored, std::string boot, MonoTime now);

  // Of `trial`, the id, name, timeout and plan count. An id that is known already is no new trial.
  // The change may begin once published() has it as changing.
  [[nodiscard]] Result<> begin(Trial trial);
  // The change is made. If it has a `failure`, it is undone whatever the masters say.
  void handle_changed(const std::string& id, const std::string& failure, MonoTime now);
  // The change was not made after all.
  void withdraw(const std::string& id, std::string why);

  void handle_stored(const Result<>& stored, MonoTime now);
  void handle_prepared(const std::string& id, const Result<bool>& answered, MonoTime now);
  void handle_proof(uint64_t number, const Proof& proof, MonoTime now);
  void handle_undone(const std::string& id, std::string_view trouble, MonoTime now);
  void handle_reported(const std::string& id);

  // Call it after each input and at next_deadline(), until it gives nothing.
  [[nodiscard]] std::optional<Action> poll(MonoTime now);
  [[nodiscard]] MonoTime next_deadline() const;

  // What may be said of the trials, oldest first.
  [[nodiscard]] const std::vector<Trial>& published() const { return published_; }
  // Whether the disk has just that.
  [[nodiscard]] bool durable() const { return store_again_at_ == kNever; }
  // No trial is open, and the disk knows it.
  [[nodiscard]] bool idle() const;

 private:
  [[nodiscard]] Trial* find(const std::string& id);
  [[nodiscard]] bool any_is(State state) const;
  [[nodiscard]] bool an_open_one_had_an_answer() const;
  [[nodiscard]] MonoTime expiry_of(const Trial& trial) const;
  [[nodiscard]] bool wants_proofs() const;
  void resume(Trial& trial, MonoTime now);
  void expire(MonoTime now);
  void undo_from(Trial& first, std::string cause);
  void end(Trial& trial, State state);
  void prove_afresh(MonoTime now);
  void plan_next_step(MonoTime now);
  [[nodiscard]] Action start_proof(MonoTime now);

  std::string boot_;
  std::vector<Trial> trials_;
  std::deque<Action> actions_;  // They wait for the store.

  bool dirty_ = false;
  std::optional<std::vector<Trial>> storing_;
  std::vector<Trial> published_;
  MonoTime store_again_at_ = kNever;

  bool preparing_ = false;
  bool undoing_ = false;
  uint64_t proofs_ = 0;
  bool proving_ = false;
  MonoTime prove_at_;
  Duration pause_{};
  std::string last_finding_;  // Empty unless the last proof since the last undo failed.
};

}  // namespace holdfast::trial
