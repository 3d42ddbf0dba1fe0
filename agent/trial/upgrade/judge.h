// Is a new version of holdfast as good as the one before it? Pure. It goes only by what systemd and
// the documented JSON of `status` and `doctor` say, since it judges releases newer than itself.
//
//   condemned   its unit does not load; it has ended twice unasked; or for half the timeout it has
//               had a fault that the previous version had not
//   no answer   it does not start or does not answer; or it lacks a master that the previous
//               version's doctor can use
//   excused     neither version reaches a master; or it looks well, but has not run for long,
//               or still waits for its pillar
//   answered    it has looked well, and has run, for half the timeout
#pragma once

#include <optional>
#include <string>

#include "agent/trial/trial.h"
#include "base/result.h"

namespace holdfast::upgrade {

// The service, at one moment.
struct Sight {
  bool unit_is_broken = false;
  bool ready = false;
  std::string run;       // Changes with each start.
  int64_t restarts = 0;  // By systemd, since the last one that was asked for.
  // Set while systemd waits to start it again: whether it ended with exit code 1.
  std::optional<bool> gave_up;
  Value status;  // Nil if the daemon does not answer.
};

class Judge {
 public:
  // `before` is the previous version's last status, or nil.
  Judge(Value before, Duration timeout);

  [[nodiscard]] trial::Proof judge(const Sight& sight, MonoTime now);
  [[nodiscard]] trial::Proof judge_after_undo(const Sight& sight) const;

  // If true, run the previous version's doctor, and then call handle_doctor().
  [[nodiscard]] bool take_wish_for_doctor(MonoTime now);
  // Nil if it gave no report.
  void handle_doctor(Value report, MonoTime now);

 private:
  void count_ends(const Sight& sight);
  [[nodiscard]] bool unobservable(const Sight& sight) const;
  [[nodiscard]] trial::Proof judge_masters(const Value& status, MonoTime now);
  [[nodiscard]] trial::Proof settling(MonoTime now) const;

  Value before_;
  Duration timeout_;

  std::optional<int64_t> restarts_;
  int64_t ends_ = 0;
  bool gave_up_ = false;
  std::string run_;
  MonoTime up_since_ = kNever;
  MonoTime faulty_since_ = kNever;
  MonoTime lacking_since_ = kNever;  // A group has had no master.
  MonoTime doctor_due_ = kNever;
  std::optional<Value> doctors_report_;
};

}  // namespace holdfast::upgrade
