#include "agent/python/added_engines.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <optional>

#include "agent/wire/msgpack.h"
#include "base/file.h"
#include "base/testing.h"

namespace holdfast::python {
namespace {

class AddedEnginesTest : public testing::Test {
 protected:
  // The error, or nothing.
  std::string put(AddedEngines& engines, const std::string& name, const Value& options) {
    std::optional<std::string> outcome;
    engines.put(name, options, [&outcome](const Result<>& saved) {
      outcome = saved ? "" : saved.error().message;
    });
    loop.run_until([&outcome] { return outcome.has_value(); }, 60s);
    return outcome.value_or("no answer");
  }

  TemporaryDirectory directory;
  std::string path = directory / "state/engines";
  io::Loop loop;
};

TEST_F(AddedEnginesTest, OverlappingChangesAllReachTheNextDaemon) {
  AddedEngines engines(loop, path);
  for (const char* name : {"a", "b"}) {
    engines.put(name, Value::map({{"port", 1}}), [](const Result<>& saved) { EXPECT_TRUE(saved); });
  }
  EXPECT_EQ(put(engines, "a", Value()), "");
  EXPECT_EQ(AddedEngines(loop, path).all(), Value::map({{"b", Value::map({{"port", 1}})}}));
}

TEST_F(AddedEnginesTest, OptionsPastTheLimitChangeNothing) {
  AddedEngines engines(loop, path);
  const Value huge = Value::map({{"x", std::string(AddedEngines::kMaxBytes, 'x')}});
  EXPECT_THAT(put(engines, "a", huge), testing::HasSubstr("at most"));
  EXPECT_EQ(engines.all(), Value::map());

  const Value large = Value::map({{"x", std::string(AddedEngines::kMaxBytes - 100, 'x')}});
  EXPECT_EQ(put(engines, "a", large), "");
  EXPECT_THAT(put(engines, "b", large), testing::HasSubstr("at most"));
  EXPECT_EQ(AddedEngines(loop, path).all().entries().size(), 1U);
}

TEST_F(AddedEnginesTest, ANewerOrDamagedFileIsLeftAsItIs) {
  path = directory / "engines";
  const std::string newer = wire::pack(Value::map({{"version", 2}, {"engines", Value::map()}}));
  for (const std::string& content : {newer, std::string("garbage")}) {
    ASSERT_TRUE(replace_file(path, content, 0600));
    AddedEngines engines(loop, path);
    EXPECT_THAT(put(engines, "a", Value::map()),
                testing::HasSubstr(content == newer ? "newer" : "damaged"));
    EXPECT_EQ(read_file(path, 100).value(), content);
  }
}

}  // namespace
}  // namespace holdfast::python
