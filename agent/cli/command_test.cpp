#include "agent/cli/command.h"

#include <gmock/gmock.h>

namespace holdfast::cli {
namespace {

class Dispatch : public testing::Test {
 protected:
  int run(std::vector<const char*> words) {
    using Kind = Parameter::Kind;
    const auto record = [this](int code) {
      return [this, code](const Arguments& arguments) {
        seen = arguments;
        return code;
      };
    };
    const std::vector<Command> table = {
        {"box", "Holds others", {}, "holdfast box put", {}, {}},
        {"box put",
         "Puts",
         {{Kind::kSwitch, "force", "", "", 'f'},
          {Kind::kValue, "to", "", "PLACE"},
          {Kind::kRequired, "name", ""},
          {Kind::kOptional, "data", ""},
          {Kind::kRest, "more", ""}},
         "holdfast box put a",
         {{7, "it was put"}},
         record(7)},
        {"wrap",
         "Wraps",
         {{Kind::kValues, "file", "", "PATH"}, {Kind::kCommand, "command", ""}},
         "holdfast wrap -- true",
         {},
         record(6)},
        {"look", "Looks", {}, "holdfast look", {}, record(8)},
        {"look closer", "Looks closer", {}, "holdfast look closer", {}, record(9)}};
    words.insert(words.begin(), "holdfast");
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
    const int code = dispatch(table, static_cast<int>(words.size()), words.data());
    out = testing::internal::GetCapturedStdout();
    err = testing::internal::GetCapturedStderr();
    return code;
  }

  Arguments seen;
  std::string out;
  std::string err;
};

TEST_F(Dispatch, LeavesACommandAfterTheDashesAsItIs) {
  ASSERT_EQ(
      run({"wrap", "--file", "a", "--file", "[b,c]", "--", "sh", "-c", "[ x ]", "--", "--json"}), 6)
      << err;
  EXPECT_THAT(seen.texts("file"), testing::ElementsAre("a", "[b,c]"));
  EXPECT_THAT(seen.texts("command"), testing::ElementsAre("sh", "-c", "[ x ]", "--", "--json"));
  EXPECT_FALSE(seen.json);
  EXPECT_EQ(run({"wrap", "--file", "a", "b", "--", "true"}), kExitUsage);
}

TEST_F(Dispatch, HandsOverEachKindOfArgumentAsTyped) {
  ASSERT_EQ(run({"box", "put", "-f", "--to", "x", "n", "[1, 2]", "a=[b,c]", "d", "--json"}), 7)
      << err;
  EXPECT_TRUE(seen.has("force"));
  EXPECT_TRUE(seen.json);
  EXPECT_EQ(seen.text("to"), "x");
  EXPECT_EQ(seen.text("name"), "n");
  EXPECT_EQ(seen.text("data"), "[1, 2]");
  EXPECT_THAT(seen.texts("more"), testing::ElementsAre("a=[b,c]", "d"));

  ASSERT_EQ(run({"box", "put", "look"}), 7);
  EXPECT_EQ(seen.given.size(), 1U);
  EXPECT_EQ(seen.config_dir, "/etc/salt");
  ASSERT_EQ(run({"box", "put", "n", "look"}), 7);
  EXPECT_EQ(seen.text("data"), "look");
}

TEST_F(Dispatch, TakesTheConfigDirectoryAnywhere) {
  for (const auto& words :
       std::vector<std::vector<const char*>>{{"-c", "/x", "look", "closer"},
                                             {"look", "-c/x", "closer"},
                                             {"look", "closer", "--config-dir=/x"}}) {
    seen = {};
    EXPECT_EQ(run(words), 9);
    EXPECT_EQ(seen.config_dir, "/x");
  }
  EXPECT_EQ(run({"look"}), 8);
}

TEST_F(Dispatch, WrongArgumentsRunNothing) {
  for (const auto& words : std::vector<std::vector<const char*>>{{},
                                                                 {"box"},
                                                                 {"box", "put"},
                                                                 {"nothing"},
                                                                 {"look", "--what"},
                                                                 {"look", "-c"},
                                                                 {"look", "-c", ""}}) {
    EXPECT_EQ(run(words), kExitUsage);
    EXPECT_EQ(out, "");
    EXPECT_NE(err, "");
  }
  EXPECT_EQ(run({"box", "put", "--json"}), kExitUsage);
  EXPECT_THAT(out, testing::HasSubstr(R"("error": "name is required)"));
}

TEST_F(Dispatch, HelpHasAnExampleAndExitCodes) {
  EXPECT_EQ(run({"box", "put", "--help"}), kExitOk);
  EXPECT_THAT(out, testing::HasSubstr("Example:\n  holdfast box put a\n"));
  EXPECT_THAT(out, testing::HasSubstr("  2  the arguments are wrong\n  7  it was put\n"));
  EXPECT_EQ(run({"--version"}), kExitOk);
  EXPECT_THAT(out, testing::MatchesRegex("holdfast [0-9.]+\n"));
}

}  // namespace
}  // namespace holdfast::cli
