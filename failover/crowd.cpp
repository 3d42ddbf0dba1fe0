#include "failover/crowd.h"

#include <algorithm>
#include <utility>

namespace holdfast::failover {
namespace {

constexpr Duration kPromptAnswer = 500ms;
// The last in a crowd has its proof behind all the others' proofs, each a tenth of a sign-in.
constexpr int kSignInsToAProof = 10;
// All that a minion asks as it arrives is a dozen times its sign-in. A master that is slow for
// longer than this is always so, and waiting gains nothing.
constexpr int kLongestCrowdInQueues = 30;

}  // namespace

void Crowd::handle_signing_in(Patience patience, MonoTime sent) {
  began_ = sent;
  await(State::kSigningIn, patience, sent);
}

bool Crowd::handle_signed_in(Patience for_proof, MonoTime now) {
  sign_in_queue_ = queued(began_, now);
  if (signed_in_before_ && sign_in_queue_ < kPromptAnswer) {
    calm_down();
    return false;
  }
  await(State::kProving, for_proof, now);
  return true;
}

Duration Crowd::handle_proved(bool possible, MonoTime now) {
  if (state_ != State::kProving) return 0s;
  signed_in_before_ = true;
  const Duration proof = queued(asked_at_, now);
  const Duration queue = std::min(sign_in_queue_ + proof, kSignInsToAProof * proof);
  if (!possible || queue < kShortestQueue) {
    calm_down();
    return queue;
  }
  state_ = State::kCrowded;
  longest_queue_ = 0s;
  rest(queue, now);
  return queue;
}

void Crowd::await(State state, Patience patience, MonoTime sent) {
  state_ = state;
  asked_at_ = sent;
  least_patience_ = patience.least;
  echo_at_ = patience.longest > patience.least ? sent + patience.least * 2 / 3 : kNever;
  // The request has a timeout of its own, which begins when the key has been read or made.
  ends_at_ = sent + patience.longest + kEchoTimeout;
}

void Crowd::handle_echo(MonoTime sent, MonoTime now) {
  // One that was sent about an earlier request says nothing of this one.
  if (state_ == State::kCalm || sent <= asked_at_) return;
  const Duration queue = queued(sent, now);
  if (state_ != State::kCrowded) {
    // Each worker has a queue of its own, so the longer they are, the more they may differ.
    ends_at_ = std::min(ends_at_, std::max(asked_at_ + least_patience_, now + queue));
    echo_at_ = kNever;
  } else if (queue >= kPromptAnswer + (now - began_) / 100) {
    rest(queue, now);
  } else if (std::exchange(last_echo_prompt_, true)) {
    calm_down();
  } else {
    // Workers take turns, so the next request may not meet the idle one that this has met.
    echo_at_ = now;
  }
}

// The master may be idle for the last rest, so that is short beside the time spent so far.
void Crowd::rest(Duration queue, MonoTime now) {
  last_echo_prompt_ = false;
  longest_queue_ = std::max(longest_queue_, queue);
  const Duration longest = std::max((now - began_) / 8, std::min(queue, kEchoTimeout));
  echo_at_ = now + random_.between(0s, std::min(longest, kLongestSilence / 2));
  ends_at_ = std::min({began_ + kLongestCrowdInQueues * longest_queue_, began_ + kLongestCrowd,
                       now + kLongestSilence});
}

Crowd::Step Crowd::handle_timeout(MonoTime now) {
  if (now >= ends_at_) {
    const bool lost = state_ != State::kCrowded;
    calm_down();
    return lost ? Step::kGiveUp : Step::kNothing;
  }
  if (now < echo_at_) return Step::kNothing;
  echo_at_ = now + kEchoTimeout;
  return Step::kEcho;
}

void Crowd::calm_down() {
  state_ = State::kCalm;
  echo_at_ = ends_at_ = kNever;
}

MonoTime Crowd::next_deadline() const { return std::min(echo_at_, ends_at_); }

bool Crowd::excuses() const {
  if (state_ == State::kCalm) return false;
  return signed_in_before_ || (state_ == State::kProving && sign_in_queue_ >= kPromptAnswer);
}

Duration Crowd::kept_waiting(MonoTime now) const {
  const bool waiting = state_ == State::kSigningIn || state_ == State::kProving;
  return waiting && now - asked_at_ >= least_patience_ * 2 / 3 ? now - asked_at_ : 0s;
}

// A request may have to open its connection first, with TLS.
Duration Crowd::queued(MonoTime sent, MonoTime now) const {
  return std::max<Duration>(0s, now - sent - 4 * round_trip_);
}

}  // namespace holdfast::failover
