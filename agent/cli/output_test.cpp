#include "agent/cli/output.h"

#include <gtest/gtest.h>

namespace holdfast::cli {
namespace {

TEST(Output, TablesAlignCharactersAndEscapeControls) {
  testing::internal::CaptureStdout();  // So that it is no terminal.
  const std::string table =
      format_table({"NAME", "STATE"}, {{"wëb", {"up", Colour::kGreen}}, {"a\033[2J", ""}});
  testing::internal::GetCapturedStdout();
  EXPECT_EQ(table, "NAME      STATE\nwëb       up\na\\x1b[2J\n");
}

TEST(Output, AgesAndSizesAreInWords) {
  EXPECT_EQ(age_in_words(-1s), "0 s");
  EXPECT_EQ(age_in_words(850ms), "850 ms");
  EXPECT_EQ(age_in_words(59999ms), "59 s");
  EXPECT_EQ(age_in_words(185s), "3 min 5 s");
  EXPECT_EQ(age_in_words(2h), "2 h");
  EXPECT_EQ(age_in_words(99h), "4 d 3 h");
  EXPECT_EQ(size_in_words(512), "512 B");
  EXPECT_EQ(size_in_words(1536), "1.5 KiB");
  EXPECT_EQ(size_in_words(256U << 20U), "256 MiB");
}

}  // namespace
}  // namespace holdfast::cli
