#include "base/value.h"

#include <gtest/gtest.h>

#include "base/testing.h"

namespace holdfast {
namespace {

TEST(Value, LookUpsOfTheWrongKindComeUpEmpty) {
  const Value load = Value::map({{"n", 1}, {7, "seven"}, {"list", Value::list({1})}});
  EXPECT_TRUE(load["n"]["deeper"]["still"].is_nil());
  EXPECT_EQ(load["n"].text(), "");
  EXPECT_TRUE(load["list"].entries().empty());
  EXPECT_EQ(load["list"].as_int(), std::nullopt);
}

TEST(Value, TheLastOfEqualKeysCountsAndAllAreTaken) {
  Value load = Value::map({{"id", "first"}, {Value::bytes("id"), "last"}});
  EXPECT_EQ(load["id"].text(), "last");
  EXPECT_EQ(load.take("id"), Value("last"));
  EXPECT_EQ(load, Value::map());
}

TEST(Value, AnIntegerHasOneForm) {
  EXPECT_EQ(Value(uint64_t{5}), Value(5));
  EXPECT_EQ(Value(UINT64_MAX).as_int(), std::nullopt);
  EXPECT_EQ(Value(-1).as_uint(), std::nullopt);
  EXPECT_NE(Value(true), Value(1));
}

TEST(Value, CanBeReplacedByItsOwnPart) {
  Value load = Value::map({{"inner", Value::list({std::string(100, 'x')})}});
  load = load["inner"];
  EXPECT_EQ(load, Value::list({std::string(100, 'x')}));
}

TEST(Value, DescribesItselfInOneBoundedLine) {
  EXPECT_EQ(Value::map({{"a\n", Value::list({1, 2.5, Value(), true})}}).describe(),
            R"({"a\n": [1, 2.5, null, true]})");
  EXPECT_EQ(Value(Value::List(1000, "item")).describe(9), R"(["item", ...)");
}

}  // namespace
}  // namespace holdfast
