#include "agent/cli/adopt/unit_settings.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace holdfast::adopt {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

Result<CarriedSettings> carry(std::string text) {
  return carry_over({{"a.conf", std::move(text)}}, config::kSaltLayout);
}

TEST(UnitSettings, AreCarriedInOrderWithoutThoseThatHoldfastOwns) {
  const CarriedSettings carried =
      carry_over({{"unit",
                   "[Unit]\nDescription=Salt\nAfter=vpn.service\n[Service]\nKillMode=mixed\n"
                   "ExecStart=/usr/bin/salt-minion\n[Install]\nWantedBy=multi-user.target\n"},
                  {"proxy.conf", "[Service]\nEnvironment=\nEnvironment=P=secret\nRestartSec=60"}},
                 config::kSaltLayout)
          .value();
  EXPECT_THAT(carried.drop_in,
              EndsWith("\n# From unit\n[Unit]\nAfter=vpn.service\n"
                       "\n# From proxy.conf\n[Service]\nEnvironment=\nEnvironment=P=secret\n"));
  EXPECT_THAT(carried.notes,
              ElementsAre("unit: carried over: After",
                          "unit: holdfast has its own: Description, ExecStart, KillMode",
                          "proxy.conf: carried over: Environment",
                          "proxy.conf: holdfast has its own: RestartSec"));
}

TEST(UnitSettings, AFileAsPeopleTypeItGivesTheSame) {
  const std::string clean = carry("[Service]\nEnvironment=A=1  B=2\nNice=5\n").value().drop_in;
  for (const char* typed :
       {"\xEF\xBB\xBF[Service]\r\nEnvironment=A=1  B=2\r\nNice=5",
        "# why\n\n  [Service]  \n\tEnvironment = A=1 \\\n; a comment\nB=2 \nstray\nNice=5\\"}) {
    EXPECT_EQ(carry(typed).value().drop_in, clean) << typed;
  }
  EXPECT_THAT(carry("[Service]\nEnvironment=A=\\\\\nNice=5").value().drop_in,
              EndsWith("Environment=A=\\\\\nNice=5\n"));
}

TEST(UnitSettings, TheUnitsNameStaysSalts) {
  EXPECT_THAT(carry("[Service]\nEnvironmentFile=/etc/%N/%n/%%n/%H%").value().drop_in,
              EndsWith("=/etc/salt-minion/salt-minion.service/%%n/%H%\n"));
}

TEST(UnitSettings, TheBundleHasItsOwnNames) {
  const char* text = "[Service]\nExecStart=/usr/bin/venv-salt-minion\nEnvironmentFile=/etc/%N/%n";
  EXPECT_THAT(carry_over({{"a.conf", text}}, config::kBundleLayout).value().drop_in,
              EndsWith("=/etc/venv-salt-minion/venv-salt-minion.service\n"));
}

TEST(UnitSettings, APackagedUnitGivesOnlyItsUserAndEnvironment) {
  const char* text =
      "[Unit]\nAfter=salt-master.service\n[Service]\nLimitNOFILE=8192\nEnvironment=A=1\n"
      "ExecStart=/usr/bin/salt-minion -l quiet\nExecStop=/bin/true\n";
  const auto carried = carry_over({{"unit", text, true}}, config::kSaltLayout).value();
  EXPECT_THAT(carried.drop_in, EndsWith("\n# From unit\n[Service]\nEnvironment=A=1\n"));
  EXPECT_THAT(carried.notes, ElementsAre("unit: carried over: Environment"));
}

TEST(UnitSettings, AnotherUserGetsItsDirectories) {
  EXPECT_THAT(carry("[Service]\nUser=salt").value().drop_in, HasSubstr("StateDirectory=holdfast"));
  EXPECT_THAT(carry("[Service]\nNice=1").value().drop_in, Not(HasSubstr("StateDirectory")));
  EXPECT_EQ(carry("[Service]\nRestart=always\nExecStart=\nExecStop=").value().drop_in, "");
}

TEST(UnitSettings, WhatCannotBeCarriedIsNamedWithoutItsValue) {
  for (const char* text :
       {"[Service]\nExecStart=/usr/bin/salt-minion -c /secret", "[Service]\nExecStart=/bin/secret",
        "[Service]\nExecStop=/bin/secret", "[Service]\nRootDirectory=/secret",
        "[Unit]\nConflicts=secret holdfast.service", "\n.include /secret"}) {
    const Result<CarriedSettings> carried = carry(text);
    ASSERT_FALSE(carried) << text;
    EXPECT_THAT(carried.error().message, StartsWith("a.conf:2: "));
    EXPECT_THAT(carried.error().message, Not(HasSubstr("secret")));
  }
}

}  // namespace
}  // namespace holdfast::adopt
