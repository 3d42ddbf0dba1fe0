#include "agent/jobs/native/runner/output.h"

#include <gtest/gtest.h>

namespace holdfast::jobs {
namespace {

TEST(SaltText, CutsTrailingWhiteSpaceOnly) {
  EXPECT_EQ(as_salt_text(" a \n b\t\r\n\x1f\u00A0\u3000"), " a \n b");
  EXPECT_EQ(as_salt_text("\n\n"), "");
  EXPECT_EQ(as_salt_text("à"), "à");
  EXPECT_EQ(as_salt_text("a\u200B"), "a\u200B");
}

TEST(SaltText, ReplacesWhatIsNotUtf8AsPythonDoes) {
  EXPECT_EQ(as_salt_text("a\xff-\xc3"), "a\uFFFD-\uFFFD");
  EXPECT_EQ(as_salt_text("\xf0\x9f\x98!"), "\uFFFD!");
  EXPECT_EQ(as_salt_text("\xe2\x82\xe2\x82\xac\xf0\x9f"), "\uFFFD\u20AC\uFFFD");
  EXPECT_EQ(as_salt_text("\xc0\xaf"), "\uFFFD\uFFFD");
  EXPECT_EQ(as_salt_text("\xed\xa0\x80"), "\uFFFD\uFFFD\uFFFD");
  EXPECT_EQ(as_salt_text("\xf4\x90\x80\x80"), "\uFFFD\uFFFD\uFFFD\uFFFD");
  EXPECT_EQ(as_salt_text("\U0001F600"), "\U0001F600");
}

}  // namespace
}  // namespace holdfast::jobs
