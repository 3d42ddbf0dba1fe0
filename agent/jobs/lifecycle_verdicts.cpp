// The part of Lifecycle that heeds a master's verdict on a job that may wait.
//
// Only the minion can know whether a job has started, so it is here that a cancelled one is ended.
// A recall is lost while there is no connection, so after each gap the master is asked.

#include <algorithm>

#include "agent/jobs/lifecycle.h"

namespace holdfast::jobs {

void Lifecycle::handle_connected(const std::string& group) {
  has_connected_ = true;
  for (auto& [key, entry] : entries_) {
    if (entry.job->origin().group == group) doubt(entry);
  }
}

void Lifecycle::doubt(Entry& entry) {
  const std::optional<Terms>& terms = entry.job->terms();
  // A link that flaps must not put the job off again and again.
  if (!terms || !terms->lifetime || !entry.is_yet_to_begin() || is_doubted(entry)) return;
  const Duration now = uptime_();
  entry.doubted_until = now + std::min(kVerdictPatience, (terms->lifetime->end.uptime - now) / 2);
  if (is_doubted(entry)) act(Action::Kind::kAskMaster, entry);
}

void Lifecycle::handle_verdict(const std::string& jid, bool may_start) {
  if (!may_start && std::ranges::count(recalled_, jid) == 0) {
    if (recalled_.size() == kRememberedRecalls) recalled_.erase(recalled_.begin());
    recalled_.push_back(jid);
  }
  for (auto at = entries_.lower_bound({jid, ""}); at != entries_.end() && at->first.jid == jid;) {
    Entry& entry = (at++)->second;
    entry.doubted_until = {};
    if (entry.is_yet_to_begin() && is_recalled(*entry.job)) hand_back(entry, JobReason::kRecalled);
  }
  handle_changed();
}

bool Lifecycle::is_doubted(const Entry& entry) const {
  return entry.doubted_until > Duration::zero() && uptime_() < entry.doubted_until;
}

bool Lifecycle::is_recalled(const Job& job) const {
  return job.may_be_deferred() && std::ranges::count(recalled_, job.key().jid) != 0;
}

}  // namespace holdfast::jobs
