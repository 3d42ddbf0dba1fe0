#include "agent/trial/upgrade/judge.h"

#include <algorithm>
#include <utility>

namespace holdfast::upgrade {
namespace {

// Once may be an accident, such as an operator's kill.
constexpr int kMostEnds = 1;

// Whether `status` has a connection to any of the `masters` that share a group with `master`.
// Groups are compared by their members, since their names are not part of the interface.
bool is_served(const Value& master, const Value& masters, const Value& status) {
  return std::ranges::any_of(masters.items(), [&](const Value& member) {
    return member["group"] == master["group"] &&
           std::ranges::any_of(status["masters"].items(), [&member](const Value& ours) {
             return ours["name"] == member["name"] && ours["connected"].truthy();
           });
  });
}

bool lacks_a_master(const Value& status, const Value& before) {
  const Value& masters = status["masters"];
  if (!masters.truthy()) return status.is_nil() || before["masters"].truthy();
  return !std::ranges::all_of(
      masters.items(), [&](const Value& master) { return is_served(master, masters, status); });
}

// A worker with no problem of its own shows that of its group's pillar.
std::string_view workers_problem(const Value& status, bool of_pillar) {
  for (const Value& worker : status["workers"].items()) {
    const std::string_view problem = worker["problem"].text();
    if (problem.empty() || worker["state"].text() == "disabled") continue;
    const bool is_pillars = std::ranges::any_of(
        status["jobs"]["groups"].items(),
        [problem](const Value& group) { return group["pillar_problem"].text() == problem; });
    if (is_pillars == of_pillar) return problem;
  }
  return {};
}

// A busy master is not asked for pillar yet, and until then Python has not been tried.
bool awaits_pillar(const Value& status) {
  return std::ranges::any_of(status["jobs"]["groups"].items(), [](const Value& group) {
    return group["ready"] == Value(false) && !group["problem"].truthy();
  });
}

// Empty if it has none.
std::string fault_in(const Value& status, const Value& before) {
  if (before.is_nil()) return "";
  if (status["dropping_publishes"].truthy() && !before["dropping_publishes"].truthy()) {
    return "the new version drops its master's jobs";
  }
  if (workers_problem(before, false).empty()) {
    if (const auto problem = workers_problem(status, false); !problem.empty()) {
      return cat("the new version cannot run Salt's Python: ", printable(problem));
    }
    // No version can fetch pillar from a master that is down.
    if (const auto problem = workers_problem(status, true); !problem.empty() &&
                                                            workers_problem(before, true).empty() &&
                                                            !lacks_a_master(status, before)) {
      return cat("the new version lacks its pillar: ", printable(problem));
    }
  }
  if (before["spool"]["durable"].truthy() && status["spool"]["problem"].truthy()) {
    return cat("the new version cannot keep results on disk: ",
               printable(status["spool"]["problem"].text()));
  }
  return "";
}

}  // namespace

Judge::Judge(Value before, Duration timeout) : before_(std::move(before)), timeout_(timeout) {}

// Exit code 1 is also how a sound daemon ends when `master_tries` runs out, so that is judged as a
// missing master.
void Judge::count_ends(const Sight& sight) {
  gave_up_ = sight.gave_up.value_or(gave_up_);
  if (!gave_up_) ends_ += std::max<int64_t>(sight.restarts - restarts_.value_or(sight.restarts), 0);
  restarts_ = sight.restarts;
}

// With a unit that names another config directory, say, neither version is found by `status`.
bool Judge::unobservable(const Sight& sight) const {
  return sight.ready && sight.status.is_nil() && before_.is_nil();
}

trial::Proof Judge::judge(const Sight& sight, MonoTime now) {
  if (sight.unit_is_broken) {
    return {.finding = "systemd cannot load the new version's unit", .condemned = true};
  }
  count_ends(sight);
  if (ends_ > kMostEnds) return {.finding = "the new version keeps crashing", .condemned = true};

  if (std::exchange(run_, sight.run) != sight.run || !sight.ready) up_since_ = kNever;
  if (sight.ready) up_since_ = std::min(up_since_, now);
  if (unobservable(sight)) return settling(now);
  if (sight.status.is_nil() && !sight.gave_up.value_or(false)) {
    return {.finding = sight.ready ? "the new version does not answer `holdfast status`"
                                   : "the new version has not started"};
  }

  std::string fault = fault_in(sight.status, before_);
  faulty_since_ = fault.empty() ? kNever : std::min(faulty_since_, now);
  if (fault.empty()) return judge_masters(sight.status, now);
  return {.finding = std::move(fault), .condemned = now - faulty_since_ >= timeout_ / 2};
}

trial::Proof Judge::judge_masters(const Value& status, MonoTime now) {
  if (!lacks_a_master(status, before_)) {
    lacking_since_ = doctor_due_ = kNever;
    doctors_report_.reset();
    if (awaits_pillar(status) && !awaits_pillar(before_)) return {.excused = true};
    return settling(now);
  }
  if (lacking_since_ == kNever) {
    lacking_since_ = now;
    // Not at once: each run of the doctor costs a master a sign-in, and a fleet upgrades together.
    doctor_due_ = now + timeout_ / 4;
  }
  if (!doctors_report_) {
    return {.finding = "the new version is not connected to every group of masters",
            .excused = now - lacking_since_ >= timeout_ / 2};
  }
  const Value& masters = (*doctors_report_)["masters"];
  for (const Value& master : masters.items()) {
    if (!master["usable"].truthy() || is_served(master, masters, status)) continue;
    return {.finding = cat("the previous version can use ", printable(master["name"].text()),
                           ", and the new one does not connect")};
  }
  if (status["connected"].truthy()) return settling(now);
  return {.finding = "the previous version reaches no master either", .excused = true};
}

trial::Proof Judge::settling(MonoTime now) const {
  const bool settled = up_since_ != kNever && now - up_since_ >= timeout_ / 2;
  return {.answered = settled, .excused = !settled};
}

trial::Proof Judge::judge_after_undo(const Sight& sight) const {
  if (sight.status["connected"].truthy() || unobservable(sight)) return {.answered = true};
  if (!lacks_a_master(sight.status, before_)) return {.answered = true};
  return {.finding = sight.status.is_nil() ? "the previous version does not run either"
                                           : "the previous version has no master either"};
}

bool Judge::take_wish_for_doctor(MonoTime now) {
  if (now < doctor_due_) return false;
  doctor_due_ = kNever;
  return true;
}

void Judge::handle_doctor(Value report, MonoTime now) {
  if (lacking_since_ == kNever) return;
  doctors_report_ = std::move(report);
  doctor_due_ = now + timeout_ / 4;
}

}  // namespace holdfast::upgrade
