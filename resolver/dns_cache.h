// What to believe about one name, and when to ask again. Pure: time is a parameter.
//
// A round is one look-up: the hosts file, then one question for each family. Rounds overlap, so a
// silent server holds up no newer one; an answer never overrides that of a newer round.
//
// Timers: the next round, the deadline of each round in flight, and RFC 8305's resolution delay.
//
// Invariants: addresses() holds exactly the addresses that are not gone, and only an answer that
// lists other addresses, or the hosts file, can make one gone.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"
#include "base/alive_interval.h"
#include "base/backoff.h"
#include "base/time.h"

namespace holdfast::resolver {

inline constexpr size_t kMaxAddressesPerFamily = 32;
inline constexpr int kOmissionsUntilGone = 3;

struct Policy {
  // Which family goes first. Both are always asked for.
  bool prefer_ipv6 = false;
  // While healthy, rounds are at least this far apart. 0 stands for 30 s.
  Duration probe_interval = kAliveInterval;
  // While not healthy, rounds are at most this far apart. 0 stands for 30 s.
  Duration retry_dns{};
  Duration round_limit = 12s;

  bool operator==(const Policy&) const = default;
};

enum class Source { kNone, kLiteral, kRemembered, kHosts, kDns, kSystem };

// "the hosts file"
[[nodiscard]] std::string_view describe(Source source);

enum class Standing {
  kListed,
  kDoubted,  // the last answer left it out
  kGone,     // also an address that was never listed
};

// How the last round ended. Addresses from before it stay in use.
struct Problem {
  enum class Kind { kNone, kUnknownName, kDnsUnreachable };
  Kind kind = Kind::kNone;
  std::string text;

  explicit operator bool() const { return kind != Kind::kNone; }
  bool operator==(const Problem&) const = default;
};

// For one family. With neither addresses nor a failure it says that the name has none.
struct Answer {
  std::vector<IpAddress> addresses;
  Duration ttl{};
  Source source = Source::kDns;
  std::optional<std::string> failure;  // no server answered, and why
};

using RoundId = uint64_t;

class DnsCache {
 public:
  struct Actions {
    std::optional<RoundId> start;
    std::vector<RoundId> ended;  // their questions can be dropped
    // Something that the getters show has changed, or a round has ended.
    bool changed = false;
  };

  // Starts not healthy, with a round due at once.
  DnsCache(const Policy& policy, uint64_t seed, MonoTime now);

  // Before the first poll: addresses from an earlier run, or a literal, which is never looked up.
  void remember(const std::vector<IpAddress>& addresses);
  void pin(const IpAddress& literal);

  void set_policy(const Policy& policy);
  void set_healthy(bool healthy, MonoTime now);
  // Rate-limited, but never lost: a round starts after this call, within a second.
  void ask_now();

  // What the hosts file lists. Unless that is nothing, it ends the round.
  void handle_hosts(RoundId round, const std::vector<IpAddress>& addresses);
  // The second family's answer ends the round. One for a round that has ended is dropped.
  void handle_answer(RoundId round, Family family, Answer answer, MonoTime now);

  // Call after any input and at next_deadline(), which may lie in the past.
  [[nodiscard]] Actions poll(MonoTime now);
  [[nodiscard]] MonoTime next_deadline() const;

  // In the order to try: families interleaved, doubted ones last. A reordered answer changes none.
  [[nodiscard]] std::vector<IpAddress> addresses() const;
  [[nodiscard]] Standing standing(const IpAddress& address) const;
  [[nodiscard]] Source source() const { return source_; }
  [[nodiscard]] const Problem& problem() const { return problem_; }
  // A round is in flight, or has been asked for.
  [[nodiscard]] bool looking() const { return asked_ || !rounds_.empty(); }

 private:
  struct Known {
    IpAddress address;
    int omissions = 0;

    bool operator==(const Known&) const = default;
  };
  struct FamilyState {
    std::vector<Known> known;
    Duration ttl{};
    RoundId answered_by = 0;
  };
  struct Round {
    MonoTime deadline;
    std::array<std::optional<Answer>, 2> answers;
  };

  bool absorb(RoundId round, Family family, const Answer& answer);
  void replace_all(const std::vector<IpAddress>& addresses, Source source);
  void end_round(RoundId round, Problem problem);
  void start_round(MonoTime now);
  [[nodiscard]] MonoTime next_round() const;
  [[nodiscard]] Duration healthy_pause() const;
  [[nodiscard]] Duration unhealthy_pause() const;
  [[nodiscard]] Family preferred() const;

  Policy policy_;
  Random random_;
  std::array<FamilyState, 2> families_;
  Source source_ = Source::kNone;
  Problem problem_;

  std::map<RoundId, Round> rounds_;
  RoundId last_round_ = 0;
  RoundId last_ended_ = 0;
  MonoTime last_start_;
  double jitter_ = 0;  // in [0, 1), drawn once a round

  bool healthy_ = false;
  MonoTime unhealthy_since_;
  bool asked_ = true;
  MonoTime credit_spent_until_;

  Actions pending_;
  MonoTime delayed_notice_ = kNever;
};

}  // namespace holdfast::resolver
