#include <gmock/gmock.h>

#include "agent/config/testing.h"

namespace holdfast::config {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
using Groups = ConfigTest;

// "host port, host port | host port", with a bar between groups.
std::string layout(const std::vector<Group>& groups) {
  std::vector<std::string> all;
  for (const Group& group : groups) {
    std::vector<std::string> masters;
    for (const Master& master : group.masters)
      masters.push_back(cat(master.host, " ", master.port));
    all.push_back(join(masters, ", "));
  }
  return join(all, " | ");
}

TEST_F(Groups, EverySpellingOfMasterIsRead) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "salt 4506"},
      {"master: a,b", "a 4506 | b 4506"},
      {"master: a; b", "a 4506 | b 4506"},
      {"master: [ a, b ]", "a 4506 | b 4506"},
      {"master: [ a ]", "a 4506"},
      {"master:\n- a\n- b", "a 4506 | b 4506"},
      {"master:\n - a\n - b", "a 4506 | b 4506"},
      {"master:\n   - a\n   - 10.0.0.1", "a 4506 | 10.0.0.1 4506"},
      {"master: [a, a, A, 'a:4506']", "a 4506"},
      {"master:\n  - a:4506\n  - a:4516", "a 4506 | a 4516"},
      {"master: 10.0.0.1:4516", "10.0.0.1 4516"},
      {"master: '[2001:db8::1]:4516'", "2001:db8::1 4516"},
      {"master: ['[::1]:4516', '[::2]']", "::1 4516 | ::2 4506"},
      {"master: '::1'", "::1 4506"},
      {"master: ::1", "::1 4506"},
      {"master: a:1\nmaster_uri_format: ip_port", "a 1"},
      {"master: a\nmaster_uri: tcp://b:1", "a 4506"},
      {"master: [a, 'b:1']\nmaster_port: 443\npublish_port: 80", "a 443 | b 1"},
      {"master: a\nmaster_type: failover", "a 4506"},
      {"master: [a, b]\nmaster_type: failover", "a 4506, b 4506"},
      {"master: [a, a]\nmaster_type: failover", "a 4506"},
      {"master: [a, b]\nmaster_type: distributed", "a 4506, b 4506"},
      {"master: [a, b]\nmaster_type: standard", "a 4506 | b 4506"},
      {"master: [a, 'b:70000', ~]", "a 4506"},
      {"master:\nmaster_type: disable", ""},
      {"master: ''\nfile_client: local", ""},
      {"master: [a, b]\nmaster_type: disable", ""}};
  for (const auto& [text, expected] : cases)
    EXPECT_EQ(layout(yaml(text).groups()), expected) << text;
  EXPECT_THAT(warnings("master: [a, 'b:70000']"), HasSubstr("that name is left out"));
  EXPECT_EQ(yaml("master: '[::1]:1'").groups().at(0).masters.at(0).name, "[::1]:1");
}

TEST_F(Groups, AnythingElseIsRefused) {
  for (const std::string value : {"", "[]", "a:0", "a:70000", "a:b", "tcp://a", "“a”", "{a: 1}",
                                  "[[a]]", "- a", "\n  -a\n  -b", "False", "True"}) {
    EXPECT_THAT(refusal("id: x\nmaster: " + value), StartsWith("minion:2: master: ")) << value;
  }
  EXPECT_THAT(refusal("master:\n  - a: 4506"), StartsWith("minion:2: master: "));
  EXPECT_THAT(refusal("master: a\nmaster_uri_format: ip_only"), HasSubstr("is no address"));
  EXPECT_EQ(refusal("master_type: failvoer"),
            "minion:1: master_type: expected str, failover, distributed, func or disable, not "
            "'failvoer'");
}

TEST_F(Groups, OrderAndFailbackFollowSaltsOptions) {
  const auto group = [this](const std::string& more) {
    return yaml("master: [a, b]\nmaster_type: failover\n" + more).groups().at(0);
  };
  EXPECT_EQ(group("").name, "a");
  EXPECT_EQ(group("").order, Order::kAsListed);
  EXPECT_EQ(group("master_shuffle: True").order, Order::kShuffled);
  EXPECT_EQ(group("master_shuffle: True\nrandom_master: True").order, Order::kShuffled);
  EXPECT_FALSE(group("master_failback: False\nmaster_failback_interval: 0").failback);
  EXPECT_TRUE(group("master_failback: True").failback);
  EXPECT_EQ(group("master_failback: True\nmaster_alive_interval: 30").failback_interval, 30s);
  EXPECT_EQ(group("master_failback: True\nmaster_alive_interval: 0").failback_interval, 5s);
  EXPECT_EQ(group("master_failback: True\nmaster_failback_interval: 35").failback_interval, 35s);
  EXPECT_EQ(yaml("master: [a, b]\nmaster_type: distributed").groups().at(0).order,
            Order::kDistributed);
}

TEST_F(Groups, FailoverOptionsWithoutFailoverGetAWarning) {
  EXPECT_THAT(warnings("master: [a, b]\nrandom_master: True"),
              StartsWith("minion:2: random_master: has no"));
  EXPECT_THAT(warnings("master: [a, b]\nmaster_failback: True"),
              StartsWith("minion:2: master_failback: has no"));
  EXPECT_EQ(layout(loaded().groups()), "a 4506 | b 4506");
}

TEST_F(Groups, AFunctionNamesThemLater) {
  const Config config = yaml("master: site.masters\nmaster_type: func\nmaster_port: 1");
  EXPECT_EQ(config.master_function(), "site.masters");
  EXPECT_TRUE(config.groups().empty());
  EXPECT_EQ(layout(config.groups_from("a").value()), "a 1");
  EXPECT_EQ(layout(config.groups_from(Value::list({"a", "b:2"})).value()), "a 1, b 2");
  EXPECT_FALSE(config.groups_from(Value()));
  EXPECT_FALSE(config.groups_from("not a name"));
  EXPECT_EQ(yaml("master: sdb://vault/master").master_function(), "sdb://vault/master");
  EXPECT_EQ(layout(loaded().groups_from(Value::list({"a", "b"})).value()), "a 4506 | b 4506");
  EXPECT_THAT(refusal("master_type: func"), HasSubstr("module.function"));
}

TEST_F(Groups, TomlTablesReplaceSaltsMaster) {
  write("minion", "master: old");
  const Config config = toml(
      "[[group]]\nname = 'eu'\nmasters = ['a', 'b:1']\norder = 'shuffled'\n"
      "failback = true\nfailback_interval = '2m'\n[[group]]\nmasters = 'c'\n");
  const std::vector<Group> expected = {
      {"eu", {{"a", "a", 4506}, {"b:1", "b", 1}}, Order::kShuffled, true, 120s},
      {"c", {{"c", "c", 4506}}, Order::kAsListed, false, 5s}};
  EXPECT_EQ(config.groups(), expected);
  EXPECT_EQ(config.values()["master"], Value::list({"a", "b:1", "c"}));
}

TEST_F(Groups, TomlTablesMustBeUnambiguous) {
  const auto fault = [this](const std::string& more) {
    return refusal("[[group]]\nmasters = ['a']\n" + more, "holdfast.toml");
  };
  EXPECT_EQ(fault("[[group]]\nmasters = ['b', 'A']"),
            "holdfast.toml:3: group.masters: 'A' is already in another group");
  EXPECT_THAT(fault("[[group]]\nname = 'a'\nmasters = ['b']"),
              HasSubstr("two groups are called 'a'"));
  EXPECT_THAT(fault("[[group]]\nname = 'b'"),
              StartsWith("holdfast.toml:3: group.masters: expected 1 to"));
  EXPECT_THAT(fault("name = '../x'"), HasSubstr("group.name"));
  EXPECT_THAT(fault("name = '..'"), HasSubstr("group.name"));
  EXPECT_THAT(fault("master_finger = 'aa'"), StartsWith("holdfast.toml:3: group.master_finger: "));
  EXPECT_THAT(refusal("master = 'm'\n[[group]]\nmasters = ['a']", "holdfast.toml"),
              HasSubstr("keep one"));
  EXPECT_THAT(refusal("[[groups]]\nmasters = ['a']", "holdfast.toml"),
              HasSubstr("did you mean [[group]]?"));
}

}  // namespace
}  // namespace holdfast::config
