#include "base/json.h"

#include <gtest/gtest.h>

#include "base/testing.h"

namespace holdfast {
namespace {

TEST(Json, AnyValueBecomesValidJson) {
  EXPECT_EQ(
      format_json(Value::map({{"z", Value::bytes("a\xff")}, {1, Value::list({{}, true, 0.5})}}),
                  true),
      R"({"z":"a�","1":[null,true,0.5]})");
}

TEST(Json, IsReadInOrderAndWithinALimit) {
  EXPECT_EQ(parse_json(R"({"z": [1, -1, 0.5], "a": null})").value(),
            Value::map({{"z", Value::list({1, -1, 0.5})}, {"a", {}}}));
  EXPECT_FALSE(parse_json("{'a': 1}"));
  EXPECT_FALSE(parse_json("1e999"));
  EXPECT_EQ(parse_json(std::string(50000, '[') + std::string(50000, ']')).error().message,
            "the JSON nests deeper than 64");
}

TEST(Json, MayNestToItsLimitAndRepeatAKey) {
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
}  // namespace holdfast
