// Whether any master's job is at work that could change a file.
#pragma once

#include <functional>
#include <set>

#include "agent/jobs/lifecycle.h"

namespace holdfast::jobs {

class AtWork {
 public:
  void on_change(std::function<void(bool any)> callback) { on_change_ = std::move(callback); }

  // Before the action is carried out.
  void note(const Action& action) {
    using Do = Action::Kind;
    const Job* job = action.job.get();
    if (job == nullptr || job->is_probe() || job->function().starts_with("test.")) return;
    const bool before = !jobs_.empty();
    if (action.kind == Do::kGiveLeave || action.kind == Do::kWatch) jobs_.insert(job->key());
    if (action.kind == Do::kEnd || action.kind == Do::kHandBack || action.kind == Do::kWait ||
        action.kind == Do::kRecordParked) {
      jobs_.erase(job->key());
    }
    if (before == jobs_.empty() && on_change_) on_change_(!before);
  }

 private:
  std::set<Key> jobs_;
  std::function<void(bool)> on_change_;
};

}  // namespace holdfast::jobs
