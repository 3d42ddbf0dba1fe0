#include <gmock/gmock.h>

#include "agent/config/testing.h"

namespace holdfast::config {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
using Files = ConfigTest;

TEST_F(Files, LaterKindsOfFileWin) {
  write("minion", "include: extra/*.yml\na: main\nb: main\nc: main\nd: main\n");
  write("minion.d/99-master-address.conf", "b: drop-in\nc: drop-in\nd: drop-in\n");
  write("minion.d/ignored.conf.rpmsave", "a: wrong\n");
  write("minion.d/.hidden.conf", "a: wrong\n");
  write("extra/x.yml", "c: include\nd: include\n");
  const Config config = toml("\nd = 'toml'");
  EXPECT_EQ(config.values()["a"], Value("main"));
  EXPECT_EQ(config.values()["b"], Value("drop-in"));
  EXPECT_EQ(config.values()["c"], Value("include"));
  EXPECT_EQ(config.values()["d"], Value("toml"));
  EXPECT_EQ(relative(config.origin("c").describe()), "extra/x.yml:1");
  EXPECT_EQ(relative(config.origin("d").describe()), "holdfast.toml:2");
  EXPECT_EQ(config.origin("master").describe(), "default");
}

TEST_F(Files, DropInsMergeWithEachOtherAndReplaceTheMainFile) {
  write("minion.d/1.conf",
        "master: [a, b]\ngrains: {x: 1, deep: {p: 1}}\nschedule: {j: {seconds: 1}}");
  write("minion.d/2.conf",
        "master: [b, c]\ngrains: {y: 2, deep: {q: 2}}\nschedule: {j: {hours: 1}}");
  const Value values = yaml("master: [main]\ngrains: {lost: 1}").values();
  EXPECT_EQ(values["master"], Value::list({"a", "b", "c"}));
  EXPECT_EQ(values["grains"],
            Value::map({{"x", 1}, {"deep", Value::map({{"p", 1}, {"q", 2}})}, {"y", 2}}));
  EXPECT_EQ(values["schedule"]["j"], Value::map({{"hours", 1}}));
}

TEST_F(Files, IncludesNestRelativeToTheirFile) {
  write("minion.d/a.conf", "include: [more/b]\nx: outer\n");
  write("minion.d/more/b", "x: inner\n");
  EXPECT_EQ(loaded().values()["x"], Value("inner"));
  EXPECT_EQ(refusal("include: ../a.conf", "minion.d/more/b"),
            "minion.d/more/b:1: include: minion.d/more/../a.conf includes itself");
}

TEST_F(Files, DefaultIncludeCanBeMovedOrSwitchedOff) {
  write("minion.d/a.conf", "x: 1");
  write("other/a.conf", "x: 2");
  EXPECT_EQ(yaml("default_include: other/*.conf").values()["x"], Value(2));
  EXPECT_FALSE(yaml("default_include: ''").is_set("x"));
  EXPECT_EQ(warnings("include: nowhere"), "minion:1: include: 'nowhere' matches no file");
}

TEST_F(Files, GlobCharactersInTheDirectoryAreLiteral) {
  write("a[1]*/minion.d/x.conf", "id: found");
  EXPECT_EQ(Config::load(directory / "a[1]*")->id(), "found");
}

TEST_F(Files, OnlyTheScheduleThatSaltWroteMayBeBroken) {
  const std::string name = "minion.d/_schedule.conf";
  write(name,
        "schedule:\n  __mine_interval: {enabled: true, function: mine.update,\n    minutes: 60}\n");
  EXPECT_EQ(loaded().values()["schedule"]["__mine_interval"]["minutes"], Value(60));
  const std::string broken = "schedule: !!python/object/new:salt.utils.odict.OrderedDict {}\n";
  EXPECT_THAT(warnings(broken, name), HasSubstr("the file is skipped"));
  EXPECT_THAT(refusal(broken, "minion.d/a.conf"),
              StartsWith("minion.d/a.conf:1: schedule: the tag"));
}

TEST_F(Files, AFileThatCannotBeReadStopsTheStart) {
  std::filesystem::create_directories(directory / "minion.d/a.conf");
  std::filesystem::create_symlink("gone", directory / "minion.d/b.conf");
  std::filesystem::create_symlink("/dev/null", directory / "minion.d/c.conf");
  EXPECT_EQ(refusal(""),
            "minion.d/a.conf: is not a regular file\n"
            "minion.d/b.conf: cannot be read: No such file or directory");
  EXPECT_THAT(Config::load(directory / "absent").error().message, HasSubstr("is not a directory"));
}

TEST_F(Files, TomlIsEnoughAlone) {
  const Config config = toml(
      "id = 'a'\nmaster = 'm'\numask = 0o077\n[link]\nprobe_timeout = 0.25\n"
      "max_message_bytes = '1.5 MiB'\n[grains]\nroles = ['web']\n");
  EXPECT_EQ(config.duration("link.probe_timeout"), 250ms);
  EXPECT_EQ(config.integer("link.max_message_bytes"), 1572864);
  EXPECT_EQ(config.integer("umask"), 077);
  EXPECT_EQ(config.values(), Value::map({{"grains", Value::map({{"roles", Value::list({"web"})}})},
                                         {"master", "m"},
                                         {"umask", 077},
                                         {"id", "a"}}));
}

TEST_F(Files, ATomlFaultRepeatsNothingOfItsValue) {
  for (const std::string_view value :
       {"777777777777777777777777", "0x777777777777777777777", "7.7e777777", "7Z", "77-Z", "truZ",
        "inZ", "2020-77-01", "'a' Z", "[1 Z]", "{a = 1 Z}", R"("a\Z")", R"("a\u00Z")"}) {
    const std::string message = refusal(cat("password = ", value, '\n'), "holdfast.toml");
    EXPECT_THAT(message, StartsWith("holdfast.toml:1: password: "));
    EXPECT_EQ(message.find_first_of("7Z"), std::string::npos) << message;
  }
  EXPECT_EQ(
      refusal(R"(password = "a\Z")", "holdfast.toml"),
      "holdfast.toml:1: password: text with a backslash needs single quotes, not double ones");
}

TEST_F(Files, TomlFaultsNameFileLineAndKey) {
  const auto fault = [this](std::string_view text) { return refusal(text, "holdfast.toml"); };
  EXPECT_THAT(fault("id = 'a'\nmaster = salt\n"), StartsWith("holdfast.toml:2: master: "));
  EXPECT_THAT(fault("master: salt\n"), HasSubstr("TOML writes `option = value`"));
  EXPECT_EQ(fault("[link]\nprobe_timeuot = 1"),
            "holdfast.toml:2: link.probe_timeuot: there is no such option; did you mean "
            "link.probe_timeout?");
  EXPECT_THAT(fault("[link]\nmaster = 'm'"), HasSubstr("must come before the first [table]"));
  EXPECT_THAT(fault("[grains]\nmaster_finger = 'aa'"),
              StartsWith("holdfast.toml:2: master_finger: is inside"));
  EXPECT_THAT(fault("[lnik]\nprobe_timeout = 1"), HasSubstr("did you mean [link]?"));
  EXPECT_THAT(fault("link = 1"), StartsWith("holdfast.toml:1: link: expected the table"));
  EXPECT_THAT(fault("include = 'x'"), StartsWith("holdfast.toml:1: include: "));
  for (const std::size_t depth : {100, 100000}) {
    EXPECT_THAT(fault(join(std::vector<std::string>(depth, "a"), ".") + " = 1"),
                HasSubstr("deeper than 48"));
  }
}

TEST_F(Files, OwnOptionsAreNotTakenFromSaltsFiles) {
  for (const char* text : {"link.probe_timeout: 9", "link: {probe_timeout: 9}"}) {
    EXPECT_THAT(warnings(text), HasSubstr("belongs in holdfast.toml"));
    EXPECT_FALSE(loaded().is_set("link.probe_timeout"));
  }
  EXPECT_EQ(warnings("metrics: {enabled: True}"), "");  // Salt's own, for OpenTelemetry.
  EXPECT_EQ(loaded().values()["metrics"]["enabled"], Value(true));
}

TEST_F(Files, AnotherYamlFileCanBeRead) {
  EXPECT_EQ(read_yaml_file(directory / "grains").value(), Value::map());
  write("grains", "rack: 010");
  EXPECT_EQ(read_yaml_file(directory / "grains").value(), Value::map({{"rack", 10}}));
  write("grains", "- a");
  EXPECT_FALSE(read_yaml_file(directory / "grains"));
}

}  // namespace
}  // namespace holdfast::config
