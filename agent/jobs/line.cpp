#include "agent/jobs/line.h"

namespace holdfast::jobs {

void Line::add(const Job& job, uint64_t arrival) {
  const std::optional<Terms>& terms = job.terms();
  if (!terms) return;
  groups_[job.origin().group].emplace(std::pair(terms->published, arrival), job.key());
  if (terms->lifetime) ends_.emplace(terms->lifetime->end.uptime, job.key());
}

void Line::remove(const Job& job, uint64_t arrival) {
  const std::optional<Terms>& terms = job.terms();
  const auto group = groups_.find(job.origin().group);
  if (!terms || group == groups_.end()) return;
  group->second.erase({terms->published, arrival});
  if (group->second.empty()) groups_.erase(group);
  if (terms->lifetime) ends_.erase({terms->lifetime->end.uptime, job.key()});
}

bool Line::is_behind(const Job& job) const {
  const auto group = groups_.find(job.origin().group);
  return job.terms() && group != groups_.end() && group->second.begin()->second != job.key();
}

std::vector<Key> Line::firsts() const {
  std::vector<Key> keys;
  keys.reserve(groups_.size());
  for (const auto& [group, jobs] : groups_) keys.push_back(jobs.begin()->second);
  return keys;
}

std::optional<std::pair<Duration, Key>> Line::next_end() const {
  return ends_.empty() ? std::nullopt : std::optional(*ends_.begin());
}

void Line::note_deferred(const Job& job) {
  const std::optional<Terms>& terms = job.terms();
  if (!terms || !terms->lifetime) return;
  deferred_[job.key()] = {job.origin().group, terms->published, terms->lifetime->deadline};
}

bool Line::overtakes_deferred(const Job& job) {
  const std::optional<Terms>& terms = job.terms();
  if (!terms || !terms->lifetime) return false;
  const bool is_back = deferred_.erase(job.key()) != 0;
  bool overtakes = false;
  std::erase_if(deferred_, [&job, &overtakes, is_back, published = terms->published,
                            now = terms->lifetime->sent](const auto& entry) {
    const Deferred& earlier = entry.second;
    if (earlier.group != job.origin().group || earlier.published > published) return false;
    const bool never_comes = is_back || earlier.deadline <= now;
    overtakes = overtakes || !never_comes;
    return never_comes;
  });
  return overtakes && deferred_.size() < kMostDeferred;
}

}  // namespace holdfast::jobs
