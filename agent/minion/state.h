// Which grains and pillar are in force for one group of masters, and whether jobs may go by them.
// Pure. Native jobs and Python's both get their pillar from here and nowhere else.
//
// Salt's Python collects grains and fetches pillar. If it fails or takes too long, the daemon
// fetches pillar itself, on the last grains, until Python has brought one again.
//
//   while                                     jobs   probes
//   no pillar has come since the start        wait   go by the last run's guards; wait if none
//   a new master's pillar is awaited          wait   go on
//   Python refreshes, and has not failed      wait   wait kProbePatience at most
//
// A crowded master is not asked for pillar until it has room, and Python's time begins only then.
//
// Timers: patience bounds the wait for Python, probe patience that of probes, and two back-offs
// pace Python's requests for pillar and our own.
//
// Invariant: a guard is lifted only by a pillar that rendered whole and is not older than the one
// in force. Any other pillar can only add guards.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "agent/minion/profile.h"
#include "base/backoff.h"
#include "base/result.h"
#include "base/time.h"

namespace holdfast::minion {

enum class Action : uint8_t {
  kRefresh,      // Have Python collect grains and fetch pillar; ends in handle_refresh_ended().
  kFetchPillar,  // Ask the master ourselves, in place of any request that is open.
  kCancelFetch,
  kTellPython,  // The pillar in force is no longer the one that Python was last given.
  kStore,       // What is to outlast this run may have changed.
};

// How a refresh in Python has ended.
struct Refresh {
  enum class Outcome : uint8_t {
    kDone,
    kPostponed,  // It wanted pillar while there was no master.
    kNoPillar,   // The master gave none.
    kFailed,     // Python crashed or hung.
    kMissing,    // There is no Python to try again.
  };
  Outcome outcome = Outcome::kDone;
  std::string problem;
};

// What Python is to do with a pillar that it has fetched.
enum class Verdict : uint8_t {
  kUseIt,
  kUseOther,    // The one in force.
  kFetchAgain,  // The daemon has asked too, and which answer is newer cannot be told.
};

class State {
 public:
  static constexpr Duration kProbePatience = 2s;

  State(std::optional<Profile> remembered, Duration patience, uint64_t seed);

  void set_patience(Duration patience) { patience_ = patience; }
  // `basic` counts only if Salt never collected any; `overrides` lie on top in either case.
  void set_own_grains(const Value& basic, const Value& overrides);

  void handle_connected(const std::string& master, MonoTime now, bool crowded = false);
  void handle_room(MonoTime now);
  void handle_disconnected(const std::string& master, MonoTime now);
  // After a reload or saltutil.refresh_pillar: by the daemon, if it does without Python; by Python.
  void handle_fetch_wanted(MonoTime now);
  void handle_refresh_wanted(MonoTime now);
  // A job is about to go to Python, which may have been installed or mended.
  void handle_python_needed(MonoTime now);
  // For a refresh that an event on the local bus has asked of Python.
  void handle_refresh_begun(MonoTime now);
  void handle_refresh_ended(const Refresh& refresh, MonoTime now);
  void handle_report(Report report, MonoTime now);
  // Python has fetched or compiled this, and waits for the verdict.
  [[nodiscard]] Verdict handle_python_pillar(Value pillar, MonoTime now);
  void handle_own_pillar(Result<Value> pillar, MonoTime now);
  void handle_timeout(MonoTime now);

  [[nodiscard]] std::optional<Action> poll_action();
  [[nodiscard]] MonoTime next_deadline() const;

  [[nodiscard]] const Profile& profile() const { return profile_; }
  [[nodiscard]] bool is_fresh() const;
  [[nodiscard]] bool is_refreshing() const { return refreshes_ > 0; }
  [[nodiscard]] bool answers_probes() const { return known_ && probes_wait_until_ == kNever; }
  // Until then Python runs nothing: a pillar that we fetched may be of too few grains.
  [[nodiscard]] bool python_has_fetched() const { return python_has_one_; }
  // The active master; empty while there is none.
  [[nodiscard]] const std::string& master() const { return master_; }
  // Why Python is done without, and why the newest pillar is not in force. Each may be empty.
  [[nodiscard]] const std::string& python_problem() const { return python_problem_; }
  [[nodiscard]] const std::string& pillar_problem() const { return pillar_problem_; }

 private:
  void ask_master(MonoTime now);
  void refresh(MonoTime now);
  void owe_pillar();
  void fetch();
  void python_failed(const std::string& problem);
  void conclude(MonoTime now);
  // True if it rendered whole.
  bool take(Value pillar);
  void take_guards(const Value& pillar);
  void settle(MonoTime now);
  [[nodiscard]] bool has_pillar() const {
    return profile_.pillar_state != PillarState::kGuardsOnly;
  }

  Profile profile_;
  Duration patience_;
  Random random_;
  std::deque<Action> actions_;
  std::string master_;
  std::string last_master_;
  std::string python_problem_;
  std::string pillar_problem_;

  bool known_ = false;         // The profile at least says what is forbidden.
  bool awaits_pillar_ = true;  // The one in force, if any, is not to be gone by.
  bool python_owes_ = true;    // It has yet to bring a whole pillar of the current master.
  bool crowded_ = false;
  bool switched_ = false;  // To a master that has not been asked yet.
  bool python_has_one_ = false;
  bool python_missing_ = false;
  bool we_owe_ = false;
  bool fetching_ = false;
  int refreshes_ = 0;       // Under way in Python.
  bool overtaken_ = false;  // One of our own has come meanwhile, so what they bring may be older.
  enum class Offer : uint8_t { kNone, kWhole, kBroken } offer_ = Offer::kNone;

  MonoTime python_is_late_at_ = kNever;
  MonoTime probes_wait_until_ = kNever;
  MonoTime refresh_at_ = kNever;
  MonoTime fetch_at_ = kNever;
  Backoff refresh_backoff_;
  Backoff fetch_backoff_;
};

}  // namespace holdfast::minion
