// Whether a connection's master is working through a crowd of other minions. One for each
// connection.
//
// A master answers in order, and does all that it was asked, also for those who have given up. So
// asking again only lengthens the queue, and an echo, which costs it next to nothing, measures it.
//
//   calm -> signing in -> proving -> calm
//                                 -> crowded: rest, echo, rest, echo ... -> calm
//
//   signing in, proving   The request is lost only if an echo that was sent later is answered
//                         first. Otherwise it is waited for, up to the longest patience.
//   crowded               Both requests had to queue. A master that was merely starting, or paused,
//                         holds up only the first. Pillar waits until two echoes in a row are
//                         prompt.
//
// Invariant: every state but calm ends by itself.
#pragma once

#include <cstdint>

#include "base/backoff.h"
#include "base/time.h"

namespace holdfast::failover {

struct Patience {
  Duration least{};
  Duration longest{};  // the request's own timeout

  bool operator==(const Patience&) const = default;
};

class Crowd {
 public:
  enum class Step : uint8_t { kNothing, kEcho, kGiveUp };

  // A queue that is shorter than this is no crowd.
  static constexpr Duration kShortestQueue = 2s;
  // The time for which an echo is waited.
  static constexpr Duration kEchoTimeout = 1min;
  static constexpr Duration kLongestSilence = 5min;
  static constexpr Duration kLongestCrowd = 30min;

  explicit Crowd(uint64_t seed) : random_(seed) {}

  // What the way to the master takes is no queue.
  void set_round_trip(Duration round_trip) { round_trip_ = round_trip; }

  // `sent` may lie ahead.
  void handle_signing_in(Patience patience, MonoTime sent);
  // True if a sealed request is to follow, as the proof. The first sign-in always needs one.
  [[nodiscard]] bool handle_signed_in(Patience for_proof, MonoTime now);
  // Gives the length of the queue. `possible` is false if there are
  // known to be too few minions for one.
  Duration handle_proved(bool possible, MonoTime now);
  void handle_echo(MonoTime sent, MonoTime now);
  [[nodiscard]] Step handle_timeout(MonoTime now);

  [[nodiscard]] MonoTime next_deadline() const;
  // Pillar is to wait.
  [[nodiscard]] bool crowded() const { return state_ == State::kCrowded; }
  // The master has shown that it works, and a crowd would explain why it now seems not to.
  [[nodiscard]] bool excuses() const;
  [[nodiscard]] bool proving() const { return state_ == State::kProving; }
  // For how long a request has been waited for, once that is longer than usual; else zero.
  [[nodiscard]] Duration kept_waiting(MonoTime now) const;

 private:
  enum class State : uint8_t { kCalm, kSigningIn, kProving, kCrowded };

  void await(State state, Patience patience, MonoTime sent);
  void rest(Duration queue, MonoTime now);
  void calm_down();
  [[nodiscard]] Duration queued(MonoTime sent, MonoTime now) const;

  Random random_;
  State state_ = State::kCalm;
  Duration round_trip_{};
  bool signed_in_before_ = false;
  bool last_echo_prompt_ = false;
  MonoTime began_{};  // the sign-in
  MonoTime asked_at_{};
  Duration least_patience_{};
  Duration sign_in_queue_{};
  Duration longest_queue_{};
  MonoTime echo_at_ = kNever;
  MonoTime ends_at_ = kNever;
};

}  // namespace holdfast::failover
