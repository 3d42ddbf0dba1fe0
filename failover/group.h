// Which master of a failover group to use. Masters are numbered in order of preference.
//
// At most one master is active. Beside it each master may have one attempt, which goes
//   dialing -> answered -> signing in -> (up: it becomes the active connection)
// and stops at "answered", costing the master nothing, until it is let through.
//
//   while                    these dial           and these may sign in
//   none is active           all                  the best that answered; the next after a grace
//   the active is suspect    all                  none
//   a move or renewal is due the active master    the active master
//   a failback is due        the preferred one    the preferred one
//   its jobs are dropped     the others           the others
//
// Invariants: for each master kConnected and kDisconnected alternate; a working connection is left
// only for one that is up; every failure is followed by a wait, and no wait is for ever.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "base/alive_interval.h"
#include "base/backoff.h"
#include "base/reason.h"
#include "base/time.h"

namespace holdfast::failover {

struct GroupOptions {
  bool failback = false;
  Duration failback_interval = kAliveInterval;
  Duration renew_interval{};  // 0 for never
  // After a fault of the way to the master. These attempts cost it next to nothing.
  BackoffOptions redial{100ms, 5s};
  // After a sign-in that went unanswered or wrong.
  BackoffOptions sign_in_again{1s, 30s, 0.5};
  // After an answer that only an operator can change, such as a pending key.
  BackoffOptions acceptance{10s, 10s, 0.2};
  // The longest random waits before the first dial, and before the first after a loss.
  Duration startup_spread{};
  Duration reconnect_spread{};
  // How long a sign-in may hold up a less preferred master.
  Duration sign_in_grace = 5s;

  bool operator==(const GroupOptions&) const = default;
};

struct Action {
  enum class Kind {
    kDial,
    kSignIn,
    kAbandon,  // end the attempt
    kPromote,  // the attempt becomes the active connection; any before it retires
    kConnected,
    kDisconnected,
  };
  Kind kind = Kind::kDial;
  size_t master = 0;
  Reason reason = Reason::kStartup;  // for kPromote and the two after it

  bool operator==(const Action&) const = default;
};

class Group {
 public:
  enum class Attempt { kNone, kDialing, kAnswered, kSigningIn };

  // A connection that lasts this long resets the waits.
  static constexpr Duration kQuietPeriod = 10s;
  // A master that is lost sooner than this after a failback to it is held off twice as long.
  static constexpr Duration kStablePeriod = 10min;
  static constexpr Duration kLongestHoldOff = 1h;

  // `active` takes over a connection that exists and has been announced.
  Group(size_t masters, GroupOptions options, uint64_t seed, MonoTime now,
        std::optional<size_t> active = std::nullopt);

  // About an attempt.
  void handle_answered(size_t master, MonoTime now);
  void handle_up(size_t master, MonoTime now);
  void handle_failed(size_t master, Reason reason, MonoTime now);

  // About the active connection.
  void handle_suspect(bool suspect, MonoTime now);
  void handle_lost(Reason reason, Duration round_trip, MonoTime now);
  void handle_address_gone(bool gone, MonoTime now);
  // A job of its has been dropped, and so will the next be; or one has been taken.
  void handle_dropping(bool dropping, MonoTime now);
  // The connection that it replaced had stopped working, so something may have been missed.
  void handle_gap(Reason reason);

  // The master's name has new addresses, or the network has changed: its wait may end.
  void handle_prospect(size_t master, MonoTime now);
  // It works, but was made for other settings. It is renewed at once.
  void handle_outdated(MonoTime now);
  // The path that has just become active needs none.
  void cancel_renewal() { renew_after_ = 0s; }
  void handle_timeout(MonoTime now) { decide(now); }
  // From Pace. They count from the next decision on.
  void set_pace(Duration more_grace, double renewal_stretch) {
    more_grace_ = more_grace;
    renewal_stretch_ = renewal_stretch;
  }

  [[nodiscard]] std::optional<Action> poll_action();
  [[nodiscard]] MonoTime next_deadline() const { return deadline_; }

  [[nodiscard]] std::optional<size_t> active() const { return active_; }
  [[nodiscard]] Attempt attempt(size_t master) const { return masters_[master].attempt; }
  // kNever while there is no cause to dial it.
  [[nodiscard]] MonoTime next_dial(size_t master) const;

 private:
  struct Master {
    explicit Master(const GroupOptions& options);

    Attempt attempt = Attempt::kNone;
    MonoTime dialed_at{};
    MonoTime signing_in_since{};

    MonoTime not_before{};
    MonoTime soonest{};  // how far a prospect may shorten the wait
    Backoff redial;
    Backoff sign_in_again;
    Backoff acceptance;
    Backoff flapping;
    MonoTime failback_at{};
    int failed_failbacks = 0;
    // Only a job shows that a master is mended, so each return to it may cost one.
    MonoTime shunned_until{};
    bool left_for_drops = false;  // and none of its jobs has been taken since
  };

  void decide(MonoTime now);
  void let_best_sign_in(MonoTime now);
  void sign_in(size_t master, MonoTime now);
  void abandon(size_t master);
  static void shun(Master& master, MonoTime now);
  void become_active(size_t master, MonoTime now);
  void shorten_waits(MonoTime now);
  // From when on the master is to replace the active connection.
  [[nodiscard]] MonoTime replaces_from(size_t master) const;
  [[nodiscard]] MonoTime renew_at() const;
  [[nodiscard]] MonoTime holds_others_until(const Master& master) const;
  [[nodiscard]] std::vector<size_t> ranking() const;
  [[nodiscard]] Duration hold_off(const Master& master) const;

  GroupOptions options_;
  Duration more_grace_{};
  double renewal_stretch_ = 1;
  Random random_;
  std::vector<Master> masters_;
  std::deque<Action> actions_;
  MonoTime deadline_ = kNever;

  std::optional<size_t> active_;
  MonoTime active_since_{};
  MonoTime renewed_at_{};
  Duration renew_after_{};  // before it is stretched; 0 for never
  bool suspect_ = false;
  bool address_gone_ = false;
  bool outdated_ = false;
  bool dropping_ = false;
  bool by_failback_ = false;

  std::optional<size_t> lost_;  // the master that was active last
  bool shun_lost_ = false;
  // How long a dial may hold up a less preferred master. Start-up knows no round trip yet.
  Duration dial_grace_ = 1s;
};

}  // namespace holdfast::failover
