#include "agent/jobs/match/target.h"

#include <gtest/gtest.h>

#include <string>

#include "base/text.h"

namespace holdfast::match {
namespace {

class Target : public testing::Test {
 protected:
  [[nodiscard]] Answer ask(std::string_view type, const Value& target) const {
    return is_targeted(Value::map({{"tgt", target}, {"tgt_type", type}}), facts);
  }
  void expect(Answer expected, std::string_view type,
              std::initializer_list<const char*> targets) const {
    for (const char* target : targets) EXPECT_EQ(ask(type, target), expected) << target;
  }

  Value grains = Value::map({
      {"os", "Debian"},
      {"cpus", 2},
      {"virtual", false},
      {"load", 0.5},
      {"url", "http://a"},
      {"roles", Value::list({"web", Value::map({{"db", "primary"}})})},
      {"site", Value::map({{"rack", Value::map({{"row", "B7"}})}})},
      {"ipv4", Value::list({"10.1.2.3", "127.0.0.1"})},
      {"ipv6", Value::list({"2001:db8::7"})},
  });
  Value pillar = Value::map({{"tier", "Gold"}});
  Facts facts{.id = "web01", .grains = &grains, .pillar = &pillar};
};

TEST_F(Target, ById) {
  EXPECT_EQ(is_targeted(Value::map({{"tgt", "web*"}}), facts), Answer::kYes);
  EXPECT_EQ(ask("glob", Value::list({"web01"})), Answer::kNo);
  EXPECT_EQ(ask("list", Value::list({"db01", "web01"})), Answer::kYes);
  EXPECT_EQ(ask("list", Value::list({"web0", 7})), Answer::kNo);
  expect(Answer::kYes, "list", {"web01", "a,web01", "a,web01,b"});
  expect(Answer::kNo, "list", {"web011", "a, web01", "web*"});
  expect(Answer::kYes, "pcre", {"w.b"});
}

TEST_F(Target, ByAddress) {
  expect(Answer::kYes, "ipcidr",
         {"10.1.2.3", "10.0.0.0/8", "10.1.2.2/31", "0.0.0.0/0", "10.1.0.0/255.255.0.0",
          "10.1.0.0/0.0.255.255", "2001:DB8:0::7", "2001:db8::/33"});
  expect(Answer::kNo, "ipcidr",
         {"10.1.2.4", "10.1.2.0/31", "10.1.2.3/8", "10.0.0.0/33", "10.0.0.0/", "10.0.0.0/-1",
          "10.0.0.0/255.0.255.0", "web01", "a01:203::/32"});
}

TEST_F(Target, ByGrain) {
  expect(Answer::kYes, "grain",
         {"os:debian", "os:Deb*", "cpus:2", "virtual:false", "url:http://a", "roles:web",
          "roles:db:primary", "roles:db", "site:rack", "site:*", "site:rack:row:b?",
          "site:*:row:B7", "*:Debian"});
  expect(Answer::kNo, "grain", {"os", "OS:Debian", "os:Deb", "roles:mail", "site:row", "none:*"});
  expect(Answer::kUnknown, "grain", {"load:0.5", "os:débian", "site:ra*"});
  expect(Answer::kYes, "grain_pcre", {"os:(Debian|Ubuntu)", "os:deb"});
}

TEST_F(Target, ByPillar) {
  expect(Answer::kYes, "pillar", {"tier:g*"});
  expect(Answer::kYes, "pillar_pcre", {"tier:g.l"});
  expect(Answer::kYes, "pillar_exact", {"tier:gold"});
  expect(Answer::kNo, "pillar_exact", {"tier:g*"});
}

TEST_F(Target, TakesTheDelimiterOnlyWhereSaltDoes) {
  Value load = Value::map({{"tgt", "tier|gold"}, {"tgt_type", "pillar"}, {"delimiter", "|"}});
  EXPECT_EQ(is_targeted(load, facts), Answer::kYes);
  load.set("tgt_type", "pillar_exact");
  EXPECT_EQ(is_targeted(load, facts), Answer::kNo);
}

TEST_F(Target, Compound) {
  expect(Answer::kYes, "compound",
         {"web* and G@os:Debian", "db* and db* or web*", "not db*", "web* not db*",
          "( db* or I@tier:gold ) and S@10.0.0.0/8", "G|@url|http://a", "L@a,web01 and E@w"});
  expect(Answer::kNo, "compound",
         {"db* and ( db* or web* )", "not web*", "not ( db* or web* )", "(web*)", "X@web01"});
  expect(Answer::kUnknown, "compound",
         {"", "web* and", "web* web*", "( web*", "web* )", "not not web*", "web* or N@group"});
  EXPECT_EQ(ask("compound", Value::list({"web*", "and", "G@os:Debian"})), Answer::kYes);
}

TEST_F(Target, DeepNestingIsLeftToPython) {
  const auto nested = [](size_t depth) {
    return join(std::vector<std::string>(depth, "("), " ") + " * " +
           join(std::vector<std::string>(depth, ")"), " ");
  };
  EXPECT_EQ(ask("compound", nested(64)), Answer::kYes);
  EXPECT_EQ(ask("compound", nested(65)), Answer::kUnknown);
  std::string deep;
  for (int count = 0; count < 100'000; ++count) deep += "( ";
  EXPECT_EQ(ask("compound", deep), Answer::kUnknown);
}

TEST_F(Target, MissingFactsAreNeverTakenForAMismatch) {
  facts.partial_grains = true;
  expect(Answer::kUnknown, "compound", {"not G@kernel:Linux"});
  expect(Answer::kYes, "compound", {"not G@os:Ubuntu"});
  facts = {.id = "web01"};
  expect(Answer::kUnknown, "compound", {"not G@os:x", "not I@a:b", "not S@10.0.0.0/8"});
  expect(Answer::kUnknown, "range", {"%cluster"});
}

}  // namespace
}  // namespace holdfast::match
