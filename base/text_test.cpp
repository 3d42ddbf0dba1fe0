#include "base/text.h"

#include <gtest/gtest.h>

#include "base/time.h"

namespace holdfast {
namespace {

TEST(Text, KnowsUtf8AsPythonDoes) {
  for (const char* good : {"", "a", "\xC3\xA9", "\xE2\x82\xAC", "\xF4\x8F\xBF\xBF"})
    EXPECT_TRUE(is_utf8(good));
  for (const char* bad :
       {"\x80", "\xC0\xAF", "\xE0\x80\xAF", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x82"}) {
    EXPECT_FALSE(is_utf8(bad)) << to_hex(bad);
  }
}

TEST(Text, IsMadeSafeForATerminal) {
  EXPECT_EQ(printable("caf\xC3\xA9\n\x1B[2J\xFF\xC2\x9B"), "caf\xC3\xA9\\n\\x1b[2J\\xff\\xc2\\x9b");
  EXPECT_EQ(printable("abcdef", 3), "abc...");
}

TEST(Text, IntegersMustBeWhole) {
  EXPECT_EQ(parse_integer("-12"), -12);
  for (const char* bad : {"", " 1", "1x", "9223372036854775808"})
    EXPECT_FALSE(parse_integer(bad)) << bad;
}

TEST(Text, SecondsAreRounded) {
  EXPECT_EQ(seconds_text(254ms), "0.25 s");
  EXPECT_EQ(seconds_text(12349ms), "12.3 s");
}

}  // namespace
}  // namespace holdfast
