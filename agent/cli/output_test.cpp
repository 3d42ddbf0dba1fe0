#include "agent/cli/output.h"

#include <gtest/gtest.h>

#include "base/testing.h"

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

TEST(Output, AnyValueBecomesValidJson) {
  EXPECT_EQ(
      format_json(Value::map({{"z", Value::bytes("a\xff")}, {1, Value::list({{}, true, 0.5})}}),
                  true),
      R"({"z":"a�","1":[null,true,0.5]})");
}

TEST(Output, JsonIsReadInOrderAndWithinALimit) {
  EXPECT_EQ(parse_json(R"({"z": [1, -1, 0.5], "a": null})").value(),
            Value::map({{"z", Value::list({1, -1, 0.5})}, {"a", {}}}));
  EXPECT_FALSE(parse_json("{'a': 1}"));
  EXPECT_FALSE(parse_json("1e999"));
  EXPECT_EQ(parse_json(std::string(50000, '[') + std::string(50000, ']')).error().message,
            "the JSON nests deeper than 64");
}

TEST(Output, JsonMayNestToItsLimitAndRepeatAKey) {
  const auto nested = [](size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_TRUE(parse_json(nested(64)));
  EXPECT_FALSE(parse_json(nested(65)));
  EXPECT_EQ(parse_json(R"({"a": 1, "b": {"a": []}, "a": 3})").value(),
            Value::map({{"a", 3}, {"b", Value::map({{"a", Value::list()}})}}));
  EXPECT_FALSE(parse_json("{} {}"));
}

}  // namespace
}  // namespace holdfast::cli
