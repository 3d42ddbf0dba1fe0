#include "resolver/dns_cache.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <set>

namespace holdfast::resolver {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Texts = std::vector<std::string>;

IpAddress ip(std::string_view text) { return IpAddress::parse(text).value_or(IpAddress()); }

std::vector<IpAddress> ips(const Texts& texts) {
  std::vector<IpAddress> addresses;
  for (const std::string& text : texts) addresses.push_back(ip(text));
  return addresses;
}

const Answer kSilence{.failure = "no DNS server answered"};

class Rig {
 public:
  explicit Rig(Policy policy = {}, uint64_t seed = 1) : dns_cache(policy, seed, now) {}

  // Lets time pass until a round starts.
  RoundId next_round() {
    for (;;) {
      now = std::max(now, dns_cache.next_deadline());
      if (const auto start = dns_cache.poll(now).start) return *start;
    }
  }

  void answer(RoundId round, const Texts& addresses, Duration ttl = 0s) {
    for (const Family family : {Family::kV4, Family::kV6}) {
      dns_cache.handle_answer(round, family, {.addresses = ips(addresses), .ttl = ttl}, now);
    }
  }
  void fail(RoundId round) {
    for (const Family family : {Family::kV4, Family::kV6}) {
      dns_cache.handle_answer(round, family, kSilence, now);
    }
  }
  void dns_says(const Texts& addresses, Duration ttl = 0s) { answer(next_round(), addresses, ttl); }

  // From the round just answered to the next, which gets the same answer.
  Duration pause(const Texts& addresses = {"10.0.0.1"}, Duration ttl = 0s) {
    const MonoTime before = now;
    dns_says(addresses, ttl);
    return now - before;
  }

  [[nodiscard]] Texts order() const {
    Texts texts;
    for (const IpAddress& address : dns_cache.addresses()) texts.push_back(address.to_string());
    return texts;
  }

  MonoTime now = MonoTime() + 1h;
  DnsCache dns_cache;
};

auto between(Duration low, Duration high) {
  return testing::AllOf(testing::Ge(low), testing::Le(high));
}

TEST(DnsCache, InterleavesFamiliesWithThePreferredFirst) {
  Rig rig;
  rig.dns_says({"10.0.0.1", "10.0.0.2", "10.0.0.3", "fd00::1", "fd00::2"});
  EXPECT_THAT(rig.order(), ElementsAre("10.0.0.1", "fd00::1", "10.0.0.2", "fd00::2", "10.0.0.3"));
  rig.dns_cache.set_policy({.prefer_ipv6 = true});
  EXPECT_THAT(rig.order(), ElementsAre("fd00::1", "10.0.0.1", "fd00::2", "10.0.0.2", "10.0.0.3"));
}

TEST(DnsCache, TellsOfThePreferredFamilyAtOnceAndOfTheOtherAfter50Ms) {
  for (const bool prefer_ipv6 : {false, true}) {
    Rig rig({.prefer_ipv6 = prefer_ipv6});
    rig.dns_cache.handle_answer(rig.next_round(), Family::kV4, {ips({"10.0.0.1"})}, rig.now);
    EXPECT_EQ(rig.dns_cache.poll(rig.now + 49ms).changed, !prefer_ipv6);
    EXPECT_EQ(rig.dns_cache.poll(rig.now + 50ms).changed, prefer_ipv6);
    EXPECT_THAT(rig.order(), ElementsAre("10.0.0.1"));
    EXPECT_TRUE(rig.dns_cache.looking());
  }
}

TEST(DnsCache, AnAddressIsGoneAfterThreeOmissionsInARow) {
  Rig rig;
  const IpAddress old = ip("10.0.0.1");
  rig.dns_says({"10.0.0.1"});
  rig.dns_says({"10.0.0.2"});
  rig.dns_says({"10.0.0.2"});
  EXPECT_EQ(rig.dns_cache.standing(old), Standing::kDoubted);
  EXPECT_THAT(rig.order(), ElementsAre("10.0.0.2", "10.0.0.1"));

  rig.dns_says({"10.0.0.1"});
  EXPECT_EQ(rig.dns_cache.standing(old), Standing::kListed);
  rig.dns_says({"10.0.0.2"});
  rig.dns_says({"fd00::2"});
  EXPECT_EQ(rig.dns_cache.standing(old), Standing::kDoubted);
  rig.dns_says({"10.0.0.2"});
  EXPECT_EQ(rig.dns_cache.standing(old), Standing::kGone);
}

TEST(DnsCache, FailuresUnknownNamesAndReorderingChangeNoAddress) {
  Rig rig;
  rig.dns_says({"10.0.0.1", "10.0.0.2"});
  for (int i = 0; i < 5; ++i) {
    rig.fail(rig.next_round());
    EXPECT_EQ(rig.dns_cache.problem(),
              (Problem{Problem::Kind::kDnsUnreachable, "no DNS server answered"}));
  }
  for (int i = 0; i < 5; ++i) rig.dns_says({});
  EXPECT_EQ(rig.dns_cache.problem().kind, Problem::Kind::kUnknownName);
  EXPECT_EQ(rig.dns_cache.standing(ip("10.0.0.1")), Standing::kListed);
  rig.dns_says({"10.0.0.2", "10.0.0.1"});
  EXPECT_FALSE(rig.dns_cache.problem());
  EXPECT_THAT(rig.order(), ElementsAre("10.0.0.1", "10.0.0.2"));
}

TEST(DnsCache, KeepsTheLastGoodAnswerOfAFamilyThatFails) {
  Rig rig;
  rig.dns_says({"10.0.0.1", "fd00::1"});
  for (int i = 0; i < 5; ++i) {
    const RoundId round = rig.next_round();
    rig.dns_cache.handle_answer(round, Family::kV4, {ips({"10.0.0.1"})}, rig.now);
    rig.dns_cache.handle_answer(round, Family::kV6, kSilence, rig.now);
  }
  EXPECT_EQ(rig.dns_cache.standing(ip("fd00::1")), Standing::kListed);
  EXPECT_FALSE(rig.dns_cache.problem());
}

TEST(DnsCache, TheHostsFileIsBelievedAtOnce) {
  Rig rig;
  rig.dns_says({"10.0.0.1"});
  rig.dns_cache.handle_hosts(rig.next_round(), ips({"10.0.0.2"}));
  EXPECT_THAT(rig.order(), ElementsAre("10.0.0.2"));
  EXPECT_EQ(rig.dns_cache.source(), Source::kHosts);
  EXPECT_FALSE(rig.dns_cache.looking());
  rig.dns_cache.handle_hosts(rig.next_round(), {});
  EXPECT_THAT(rig.order(), IsEmpty());
  EXPECT_TRUE(rig.dns_cache.looking());
}

TEST(DnsCache, RememberedAddressesServeUntilDnsSaysOtherwise) {
  Rig rig;
  rig.dns_cache.remember(ips({"10.0.0.1"}));
  const RoundId round = rig.next_round();
  rig.dns_cache.handle_hosts(round, {});
  rig.fail(round);
  EXPECT_EQ(rig.dns_cache.source(), Source::kRemembered);
  EXPECT_THAT(rig.order(), ElementsAre("10.0.0.1"));
  rig.dns_says({"10.0.0.2"});
  EXPECT_THAT(rig.order(), ElementsAre("10.0.0.2", "10.0.0.1"));
}

TEST(DnsCache, ALiteralIsNeverLookedUp) {
  Rig rig;
  rig.dns_cache.pin(ip("::1"));
  rig.dns_cache.ask_now();
  EXPECT_FALSE(rig.dns_cache.looking());
  EXPECT_EQ(rig.dns_cache.next_deadline(), kNever);
  EXPECT_THAT(rig.order(), ElementsAre("::1"));
}

TEST(DnsCache, ASilentRoundBlocksNoNewerOneAndCannotUndoIt) {
  Rig rig;
  const RoundId silent = rig.next_round();
  const RoundId newer = rig.next_round();
  rig.dns_cache.handle_answer(newer, Family::kV4, {ips({"10.0.0.2"})}, rig.now);
  rig.dns_cache.handle_answer(silent, Family::kV4, {ips({"10.0.0.1"})}, rig.now);
  EXPECT_THAT(rig.order(), ElementsAre("10.0.0.2"));
  rig.dns_cache.handle_answer(newer, Family::kV6, {}, rig.now);
  EXPECT_THAT(rig.dns_cache.poll(rig.now).ended, ElementsAre(silent, newer));
  EXPECT_FALSE(rig.dns_cache.looking());
}

TEST(DnsCache, ASlowAnswerStillCountsAfterANewerFailure) {
  Rig rig;
  const RoundId slow = rig.next_round();
  rig.fail(rig.next_round());
  rig.answer(slow, {"10.0.0.1"});
  EXPECT_THAT(rig.order(), ElementsAre("10.0.0.1"));
}

TEST(DnsCache, ARoundEndsAtItsDeadline) {
  Rig rig;
  const RoundId round = rig.next_round();
  EXPECT_THAT(rig.dns_cache.poll(rig.now + 12s).ended, ElementsAre(round));
  EXPECT_EQ(rig.dns_cache.problem().kind, Problem::Kind::kDnsUnreachable);
}

TEST(DnsCache, WhileHealthyAsksAtTheTtlButNoFasterThanProbes) {
  struct Case {
    Duration probe_interval, ttl, pause;
  };
  for (const Case& c : {Case{5s, 0s, 5s}, Case{5s, 60s, 60s}, Case{0s, 0s, 30s}, Case{0s, 60s, 60s},
                        Case{250ms, 0s, 1s}, Case{5s, 1000h, 1h}}) {
    Rig rig({.probe_interval = c.probe_interval});
    rig.dns_cache.set_healthy(true, rig.now);
    rig.dns_says({"10.0.0.1"}, c.ttl);
    EXPECT_THAT(rig.pause(), between(c.pause, c.pause * 11 / 10));
  }
}

TEST(DnsCache, ADoubtIsSettledAtThePaceOfProbes) {
  Rig rig;
  rig.dns_cache.set_healthy(true, rig.now);
  rig.dns_says({"10.0.0.1"}, 600s);
  rig.dns_says({"10.0.0.2"}, 600s);
  EXPECT_LT(rig.pause({"10.0.0.2"}, 600s), 6s);
  EXPECT_LT(rig.pause({"10.0.0.2"}, 600s), 6s);
  EXPECT_GE(rig.pause({"10.0.0.2"}, 600s), 600s);
}

TEST(DnsCache, WhileNotHealthyIsEagerForMinutesThenBacksOffToTheCap) {
  for (const Duration retry_dns : {0s, 10s}) {
    Rig rig({.retry_dns = retry_dns});
    const Duration cap = retry_dns > 0s ? retry_dns : 30s;
    const MonoTime start = rig.now;
    rig.dns_says({"10.0.0.1"}, 1h);
    while (rig.now < start + 3min) ASSERT_THAT(rig.pause({"10.0.0.1"}, 1h), between(900ms, 2s));
    while (rig.now < start + 10min) ASSERT_LE(rig.pause(), cap);
    std::set<Duration> pauses;
    for (int i = 0; i < 20; ++i) pauses.insert(rig.pause());
    EXPECT_THAT(pauses, testing::Each(between(cap / 2, cap)));
    EXPECT_GT(pauses.size(), 10U);

    rig.dns_cache.set_healthy(true, rig.now);
    rig.dns_cache.set_healthy(false, rig.now);
    EXPECT_LE(rig.pause(), 2s);
  }
}

TEST(DnsCache, AskingIsRateLimitedButNeverLost) {
  Rig rig;
  rig.dns_cache.set_healthy(true, rig.now);
  const MonoTime start = rig.now;
  int rounds = 0;
  for (; rig.now < start + 60s; ++rounds) {
    rig.dns_cache.ask_now();
    EXPECT_TRUE(rig.dns_cache.looking());
    ASSERT_LE(rig.pause({"10.0.0.1"}, 1h), rounds < 3 ? 100ms : 1s);
  }
  EXPECT_LE(rounds, 64);
}

TEST(DnsCache, AHugeRotatingAnswerIsCutWithoutDoubtingAnything) {
  Texts many;
  for (int i = 1; i < 200; ++i) many.push_back(cat("10.0.0.", i));
  Rig rig;
  rig.dns_says(many);
  const Texts first = rig.order();
  EXPECT_EQ(first.size(), kMaxAddressesPerFamily);
  std::ranges::reverse(many);
  for (int i = 0; i < 4; ++i) rig.dns_says(many);
  EXPECT_EQ(rig.order(), first);
}

void disturb(Rig& rig, Random& random, RoundId round) {
  const Family family = random.chance(0.5) ? Family::kV4 : Family::kV6;
  const Answer some{ips({cat("10.0.0.", random.below(4)), cat("fd00::", random.below(4))})};
  switch (random.below(6)) {
    case 0:
      return rig.dns_cache.ask_now();
    case 1:
      return rig.dns_cache.set_healthy(random.chance(0.5), rig.now);
    case 2:
      return rig.dns_cache.handle_answer(round, family, kSilence, rig.now);
    case 3:
      return rig.dns_cache.handle_answer(round, family, {}, rig.now);
    default:
      return rig.dns_cache.handle_answer(round, family, some, rig.now);
  }
}

TEST(DnsCache, UnderAnyInputsNeverSpinsNorForgetsAllAndThenConverges) {
  for (uint64_t seed = 1; seed <= 100; ++seed) {
    SCOPED_TRACE(seed);
    Rig rig({}, seed);
    Random random(seed);
    rig.dns_says({"10.0.0.1"});
    RoundId newest = 1;
    for (int step = 0; step < 200; ++step) {
      disturb(rig, random, newest - random.below(3));
      rig.now += random.between(0s, 1s);
      newest = rig.dns_cache.poll(rig.now).start.value_or(newest);
      ASSERT_GT(rig.dns_cache.next_deadline(), rig.now);
      ASSERT_FALSE(rig.dns_cache.addresses().empty());
    }
    for (int i = 0; i < kOmissionsUntilGone; ++i) rig.dns_says({"10.9.9.9"});
    ASSERT_THAT(rig.order(), ElementsAre("10.9.9.9"));
    ASSERT_FALSE(rig.dns_cache.problem());
  }
}

}  // namespace
}  // namespace holdfast::resolver
