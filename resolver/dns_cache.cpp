#include "resolver/dns_cache.h"

#include <algorithm>
#include <utility>

namespace holdfast::resolver {
namespace {

// Rounds that are asked for: a burst of three, then one a second.
constexpr Duration kAskGap = 100ms;
constexpr Duration kAskCost = 1s;
constexpr Duration kAskCredit = 2 * kAskCost;

constexpr Duration kShortestHealthyPause = 1s;
constexpr Duration kDefaultPause = 30s;
constexpr Duration kLongestTtl = 1h;

constexpr Duration kEagerPhase = 3min;
constexpr Duration kEagerPause = 1600ms;
constexpr Duration kShortestPause = 250ms;

constexpr Duration kResolutionDelay = 50ms;

size_t index_of(Family family) { return family == Family::kV4 ? 0 : 1; }
Family other_than(Family family) { return family == Family::kV4 ? Family::kV6 : Family::kV4; }

Duration scaled(Duration duration, double factor) {
  return from_seconds(to_seconds(duration) * factor);
}

bool lists_addresses(const std::optional<Answer>& answer) {
  return answer && !answer->addresses.empty();
}

Problem problem_of(const std::array<std::optional<Answer>, 2>& answers, Duration limit) {
  if (std::ranges::any_of(answers, lists_addresses)) return {};
  for (const auto& answer : answers) {
    if (answer && answer->failure) return {Problem::Kind::kDnsUnreachable, *answer->failure};
  }
  if (!answers[0] || !answers[1]) {
    return {Problem::Kind::kDnsUnreachable, cat("no answer from DNS in ", seconds_text(limit))};
  }
  return {Problem::Kind::kUnknownName, "neither the hosts file nor DNS knows the name"};
}

}  // namespace

std::string_view describe(Source source) {
  switch (source) {
    case Source::kNone:
      return "nowhere";
    case Source::kLiteral:
      return "the config";
    case Source::kRemembered:
      return "an earlier run";
    case Source::kHosts:
      return "the hosts file";
    case Source::kDns:
      return "DNS";
    case Source::kSystem:
      return "the C library";
  }
  return "nowhere";
}

DnsCache::DnsCache(const Policy& policy, uint64_t seed, MonoTime now)
    : policy_(policy),
      random_(seed),
      last_start_(now - kAskGap),
      unhealthy_since_(now),
      credit_spent_until_(now) {}

void DnsCache::remember(const std::vector<IpAddress>& addresses) {
  if (!addresses.empty()) replace_all(addresses, Source::kRemembered);
}

void DnsCache::pin(const IpAddress& literal) {
  replace_all({literal}, Source::kLiteral);
  asked_ = false;
}

void DnsCache::set_policy(const Policy& policy) {
  if (policy.prefer_ipv6 != policy_.prefer_ipv6) pending_.changed = true;
  policy_ = policy;
}

void DnsCache::set_healthy(bool healthy, MonoTime now) {
  if (healthy_ && !healthy) unhealthy_since_ = now;
  healthy_ = healthy;
}

void DnsCache::ask_now() { asked_ = source_ != Source::kLiteral; }

void DnsCache::handle_hosts(RoundId round, const std::vector<IpAddress>& addresses) {
  if (!rounds_.contains(round)) return;
  if (addresses.empty() && source_ != Source::kHosts) return;
  replace_all(addresses, addresses.empty() ? Source::kNone : Source::kHosts);
  pending_.changed = true;
  if (!addresses.empty()) end_round(round, {});
}

void DnsCache::handle_answer(RoundId round, Family family, Answer answer, MonoTime now) {
  const auto found = rounds_.find(round);
  if (found == rounds_.end()) return;
  auto& answers = found->second.answers;
  const bool knew_nothing = families_[0].known.empty() && families_[1].known.empty();
  std::erase_if(answer.addresses, [family](const IpAddress& a) { return a.family != family; });
  answers[index_of(family)] = std::move(answer);

  // "None of this family" counts only beside addresses of the other. A name that has no address
  // at all is more often a broken view of DNS (a VPN that is down) than a master that has left.
  bool changed = false;
  if (std::ranges::any_of(answers, lists_addresses)) {
    for (const Family each : {Family::kV4, Family::kV6}) {
      const auto& given = answers[index_of(each)];
      if (given && !given->failure) changed |= absorb(round, each, *given);
    }
  }
  if (answers[0] && answers[1]) {
    end_round(round, problem_of(answers, policy_.round_limit));
  } else if (changed && knew_nothing && family != preferred()) {
    delayed_notice_ = now + kResolutionDelay;
  } else {
    pending_.changed |= changed;
  }
}

bool DnsCache::absorb(RoundId round, Family family, const Answer& answer) {
  FamilyState& state = families_[index_of(family)];
  if (state.answered_by >= round) return false;
  state.answered_by = round;
  state.ttl = answer.addresses.empty() ? Duration::max() : answer.ttl;

  const std::vector<Known> before = state.known;
  for (Known& known : state.known) {
    const bool listed = std::ranges::count(answer.addresses, known.address) != 0;
    known.omissions = listed ? 0 : known.omissions + 1;
  }
  std::erase_if(state.known, [](const Known& k) { return k.omissions >= kOmissionsUntilGone; });
  // Doubted addresses take no room from listed ones, and leave by themselves.
  auto listed = static_cast<size_t>(std::ranges::count(state.known, 0, &Known::omissions));
  for (const IpAddress& address : answer.addresses) {
    if (listed < kMaxAddressesPerFamily && standing(address) == Standing::kGone) {
      state.known.push_back({address});
      ++listed;
    }
  }

  bool changed = state.known != before;
  if (!answer.addresses.empty()) {
    changed |= std::exchange(source_, answer.source) != answer.source;
    changed |= static_cast<bool>(std::exchange(problem_, {}));
    last_ended_ = std::max(last_ended_, round);
  }
  return changed;
}

void DnsCache::replace_all(const std::vector<IpAddress>& addresses, Source source) {
  source_ = source;
  for (FamilyState& state : families_) {
    state.known.clear();
    state.ttl = {};
  }
  for (const IpAddress& address : addresses) {
    auto& known = families_[index_of(address.family)].known;
    if (known.size() < kMaxAddressesPerFamily && standing(address) == Standing::kGone) {
      known.push_back({address});
    }
  }
}

void DnsCache::end_round(RoundId round, Problem problem) {
  // A failure can come sooner than the slow success of an older round; an answer leaves the older
  // rounds nothing to add.
  const bool answered = problem.kind != Problem::Kind::kDnsUnreachable;
  std::erase_if(rounds_, [&](const auto& entry) {
    const bool ends = entry.first == round || (answered && entry.first < round);
    if (ends) pending_.ended.push_back(entry.first);
    return ends;
  });
  if (round >= last_ended_) {
    last_ended_ = round;
    problem_ = std::move(problem);
  }
  pending_.changed = true;
}

void DnsCache::start_round(MonoTime now) {
  if (std::exchange(asked_, false)) {
    credit_spent_until_ = std::min(std::max(credit_spent_until_, now), now + kAskCredit) + kAskCost;
  }
  last_start_ = now;
  jitter_ = static_cast<double>(random_.below(1000)) / 1000;
  rounds_[++last_round_].deadline = now + policy_.round_limit;
  pending_.start = last_round_;
}

DnsCache::Actions DnsCache::poll(MonoTime now) {
  while (!rounds_.empty() && rounds_.begin()->second.deadline <= now) {
    const auto& [id, round] = *rounds_.begin();
    end_round(id, problem_of(round.answers, policy_.round_limit));
  }
  if (next_round() <= now) start_round(now);
  if (pending_.changed || delayed_notice_ <= now) {
    pending_.changed = true;
    delayed_notice_ = kNever;
  }
  return std::exchange(pending_, {});
}

MonoTime DnsCache::next_deadline() const {
  if (pending_.changed) return last_start_;
  const MonoTime expiry = rounds_.empty() ? kNever : rounds_.begin()->second.deadline;
  return std::min({next_round(), expiry, delayed_notice_});
}

MonoTime DnsCache::next_round() const {
  if (source_ == Source::kLiteral) return kNever;
  const MonoTime regular = last_start_ + (healthy_ ? healthy_pause() : unhealthy_pause());
  if (!asked_) return regular;
  return std::min(regular, std::max(last_start_ + kAskGap, credit_spent_until_ - kAskCredit));
}

Duration DnsCache::healthy_pause() const {
  const Duration floor = policy_.probe_interval > 0s
                             ? std::max(policy_.probe_interval, kShortestHealthyPause)
                             : kDefaultPause;
  Duration ttl = problem_ ? kDefaultPause : kLongestTtl;
  bool any_known = false;
  for (const FamilyState& state : families_) {
    for (const Known& known : state.known) {
      any_known = true;
      // A doubt is settled at the pace of probes, not in three TTLs.
      ttl = std::min(ttl, known.omissions > 0 && !problem_ ? 0s : state.ttl);
    }
  }
  // A record expires in a shared cache for a whole fleet at the same moment.
  return scaled(std::max(floor, any_known ? ttl : 0s), 1 + jitter_ / 10);
}

Duration DnsCache::unhealthy_pause() const {
  // After the eager phase the pause is half of the time since then, which grows as backoff does.
  const Duration backed_off = (last_start_ - unhealthy_since_ - kEagerPhase) / 2;
  const Duration cap =
      policy_.retry_dns > 0s ? std::max(policy_.retry_dns, kShortestPause) : kDefaultPause;
  return scaled(std::min(std::max(kEagerPause, backed_off), cap), 1 - jitter_ * 0.4);
}

Family DnsCache::preferred() const { return policy_.prefer_ipv6 ? Family::kV6 : Family::kV4; }

std::vector<IpAddress> DnsCache::addresses() const {
  std::vector<IpAddress> ordered;
  for (const bool doubted : {false, true}) {
    std::array<std::vector<IpAddress>, 2> queues;
    for (const Family family : {preferred(), other_than(preferred())}) {
      for (const Known& known : families_[index_of(family)].known) {
        if ((known.omissions > 0) == doubted) {
          queues[family == preferred() ? 0 : 1].push_back(known.address);
        }
      }
    }
    for (size_t i = 0; i < std::max(queues[0].size(), queues[1].size()); ++i) {
      for (const auto& queue : queues) {
        if (i < queue.size()) ordered.push_back(queue[i]);
      }
    }
  }
  return ordered;
}

Standing DnsCache::standing(const IpAddress& address) const {
  const auto& known = families_[index_of(address.family)].known;
  const auto found = std::ranges::find(known, address, &Known::address);
  if (found == known.end()) return Standing::kGone;
  return found->omissions == 0 ? Standing::kListed : Standing::kDoubted;
}

}  // namespace holdfast::resolver
