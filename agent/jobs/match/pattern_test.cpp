#include "agent/jobs/match/pattern.h"

#include <gtest/gtest.h>

#include <string>

namespace holdfast::match {
namespace {

TEST(Glob, ReadsPatternsAsPythonDoes) {
  struct Case {
    const char* pattern;
    const char* text;
    bool matches;
  };
  for (const Case& one : std::initializer_list<Case>{{"*", "", true},
                                                     {"web*", "web01", true},
                                                     {"web*", "Web01", false},
                                                     {"*.com", "a.b.com", true},
                                                     {"*a*b", "xaxbx", false},
                                                     {"web0?", "web0", false},
                                                     {"?", "é", true},
                                                     {"??", "é", false},
                                                     {"web[0-9]", "web7", true},
                                                     {"web[!0-9]", "web7", false},
                                                     {"[^a]", "^", true},
                                                     {"[^a]", "b", false},
                                                     {"[]a]", "]", true},
                                                     {"[!]]", "a", true},
                                                     {"[a-]", "-", true},
                                                     {"[z-a]", "m", false},
                                                     {"[z-a!b]", "m", true},
                                                     {"[z-a!b]", "b", false},
                                                     {"[a-c-e]", "d", false},
                                                     {"[", "[", true},
                                                     {"[]", "[]", true},
                                                     {"a\\*", "a\\b", true},
                                                     {"*", "a/.b\nc", true},
                                                     {"[à-ü]", "é", true},
                                                     {"", "a", false},
                                                     {"a**", "a", true}}) {
    EXPECT_EQ(glob_matches(one.pattern, one.text), one.matches) << one.pattern << " " << one.text;
  }
}

TEST(Glob, ManyStarsDoNotExplode) {
  std::string pattern;
  for (int count = 0; count < 200; ++count) pattern += "*a";
  EXPECT_FALSE(glob_matches(pattern + "b", std::string(2000, 'a')));
}

TEST(Regex, IsAnchoredAtTheStartOnly) {
  EXPECT_EQ(regex_matches("web", "web01"), Answer::kYes);
  EXPECT_EQ(regex_matches("eb", "web01"), Answer::kNo);
  EXPECT_EQ(regex_matches("db|01", "web01"), Answer::kNo);
  EXPECT_EQ(regex_matches(R"((?:web|db)\d{2}\.example$)", "db01.example"), Answer::kYes);
  EXPECT_EQ(regex_matches("(?i)WEB", "web01"), Answer::kYes);
  EXPECT_EQ(regex_matches("(?!web)", "web01"), Answer::kNo);
  EXPECT_EQ(regex_matches("", ""), Answer::kYes);
}

TEST(Regex, LeavesDialectToPython) {
  for (const char* pattern : {"[[:alpha:]]+", "w{,3}", R"(web\Z)", R"(\Qweb\E)", "w++", "(?<n>w)",
                              "(*UTF)w", "w(?i)EB", "(web", "web\\"}) {
    EXPECT_EQ(regex_matches(pattern, "web"), Answer::kUnknown) << pattern;
  }
  EXPECT_EQ(regex_matches(R"(\w)", "é"), Answer::kUnknown);
}

TEST(Regex, GivesUpOnRunawayBacktracking) {
  EXPECT_EQ(regex_matches("(a+)+$", std::string(60, 'a') + "!"), Answer::kUnknown);
}

}  // namespace
}  // namespace holdfast::match
