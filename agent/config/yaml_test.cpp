#include "agent/config/yaml.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "agent/config/testing.h"
#include "agent/config/text_file.h"

namespace holdfast::config {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
using Yaml = ConfigTest;

TEST(PlainScalar, IsTypedAsSaltTypesIt) {
  const std::vector<std::pair<std::string, Value>> cases = {
      {"yes", true},   {"Off", false}, {"TRUE", true},     {"~", {}},        {"null", {}},
      {"0", 0},        {"010", 10},    {"-010", -8},       {"000", 0},       {"+7", 7},
      {"1_000", 1000}, {"0x1F", 31},   {"0b101", 5},       {"1:30", 90},     {"1.5", 1.5},
      {".5", 0.5},     {"5.", 5.0},    {"1.0e+3", 1000.0}, {"1:30.5", 90.5}, {"-0.25", -0.25}};
  for (const auto& [text, value] : cases) EXPECT_EQ(plain_scalar(text).to_value(), value) << text;
  for (const char* text :
       {"y", "tRUE", "None", "089", "0o17", "1e3", "1.0e3", "-.5", "1:60", "0:30", "10.0.0.1",
        "2024-01-02", "_1", "-", ".", "0x", "99999999999999999999"}) {
    EXPECT_EQ(plain_scalar(text).to_value(), Value(text));
  }
}

TEST_F(Yaml, QuotesAndTagsDecideTheType) {
  EXPECT_EQ(
      yaml("x: ['yes', \"1\", !!str 2, !!python/unicode 3, !!binary aGk, 'null']").values()["x"],
      Value::list({"yes", "1", "2", "3", Value::bytes("hi"), "null"}));
  EXPECT_EQ(yaml("x: |\n  a\n  b\ny: {80: web}").values()["y"], Value::map({{80, "web"}}));
  EXPECT_EQ(loaded().values()["x"], Value("a\nb\n"));
}

TEST_F(Yaml, BinaryThatIsNotBase64IsRefused) {
  for (const std::string text : {"aGk\u00e4", "\U0001f511", R"("aG\xe4k")", "aG*k"}) {
    EXPECT_EQ(refusal("x: !!binary " + text), "minion:1: x: is not base64") << text;
  }
}

TEST_F(Yaml, AnchorsAndMergeKeysAreExpanded) {
  const Value values = yaml("a: &a {x: 1, y: 1}\nb:\n  <<: *a\n  y: 2\nc: *a\n").values();
  EXPECT_EQ(values["b"], Value::map({{"x", 1}, {"y", 2}}));
  EXPECT_EQ(values["c"], values["a"]);
}

std::string as_utf16(std::u16string_view text) {
  std::string bytes = "\xff\xfe";
  for (const char16_t c : text) bytes += {static_cast<char>(c), static_cast<char>(c >> 8U)};
  return bytes;
}

TEST_F(Yaml, Utf16IsReadWithTheSameGuards) {
  EXPECT_THAT(warnings(as_utf16(u"id: 'a'\r\nuser:\r\ngrains: {town: \u010d\u010a}\r\n")),
              HasSubstr("minion: is not UTF-8"));
  EXPECT_EQ(loaded().value("grains"), Value::map({{"town", "\u010d\u010a"}}));
  EXPECT_THAT(refusal(as_utf16(u"id: x\r\nnote: 'oops\r\nuser: salt\r\n")),
              StartsWith("minion:2: note: a quote"));
  EXPECT_THAT(refusal(as_utf16(u"id: x\r\nuser:salt\r\n")), StartsWith("minion:2: user: "));
  write("minion", "");
  EXPECT_EQ(refusal(as_utf16(u"id = 'x'"), "holdfast.toml"),
            "holdfast.toml: is not UTF-8; save it as UTF-8");
}

TEST_F(Yaml, IsReadHoweverItWasSaved) {
  const std::string utf16 = as_utf16(u"id: a\r\nmaster: m\r\n");
  for (const std::string& text : std::vector<std::string>{
           "\xef\xbb\xbfid: a\nmaster: m\n", "id: a\r\nmaster: m\r\n", "id: a\rmaster: m", utf16,
           "# caf\xe9\nid: a\nmaster: m\n\x1a", "---\nid: a\nmaster: m\n...\n",
           "id : a\nmaster : m", "  id: a\n  master: m\n", R"({"id": "a", "master": "m"})",
           R"({"id":"a","master":"m"})", "id:\ta\t\nmaster: m  # note\n---\n"}) {
    const Config config = yaml(text);
    EXPECT_EQ(config.id(), "a") << text;
    EXPECT_EQ(config.texts("master"), std::vector<std::string>{"m"}) << text;
    EXPECT_EQ(config.origin("master").file, directory / "minion");
  }
}

TEST_F(Yaml, AStraySpaceBeforeAnOptionIsForgiven) {
  for (const char* text : {" master: m\nid: a\n", "id: a\n master: m\n",
                           "grains:\n  role: web\n master: m\nid: a\n"}) {
    EXPECT_THAT(warnings(text), HasSubstr("master: remove the space before it")) << text;
    EXPECT_EQ(loaded().values()["master"], Value("m"));
    EXPECT_EQ(loaded().id(), "a");
  }
  EXPECT_EQ(yaml("grains:\n master: g\nmaster: m").value("grains"), Value::map({{"master", "g"}}));
}

TEST_F(Yaml, FaultsNameFileLineAndKey) {
  EXPECT_EQ(refusal("master: a\nid: x\nmaster: b"),
            "minion:3: master: 'master' is already set on line 1");
  EXPECT_THAT(refusal("id: x\nmaster: [::1]:4506\n"), HasSubstr("'[::1]:4506'"));
  EXPECT_THAT(refusal("master:salt\n"), StartsWith("minion:1: master: expected `option: value`"));
  EXPECT_THAT(refusal("id: x\nmaster: {{ master }}\n"),
              StartsWith("minion:2: master: a list or a map"));
  EXPECT_THAT(refusal("x: !!python/object/apply:os.system [id]"),
              StartsWith("minion:1: x: the tag"));
  EXPECT_THAT(refusal("id: x\ngrains: {a: caf\xe9}"), StartsWith("minion:2: grains: is not UTF-8"));
  EXPECT_THAT(refusal(std::string("id: x\n\0", 7)),
              StartsWith("minion:2: holds the control character"));
  EXPECT_THAT(refusal("master:\n\t- a\n"), HasSubstr("not tabs"));
  EXPECT_THAT(refusal("grains:\n\trole: web\n"), HasSubstr("not tabs"));
}

TEST_F(Yaml, WhatPastingLeavesBehindIsNamed) {
  EXPECT_EQ(refusal("a: 1\nid:\u00a0x\nmaster: m"),
            "minion:2: id: a no-break space stands for a plain one");
  EXPECT_THAT(warnings("grains:\n\u00a0\u00a0role: web"), HasSubstr("no-break space"));
  EXPECT_THAT(refusal("ssl:\n\u00a0\u00a0certfile: a"), HasSubstr("no-break space"));
  EXPECT_THAT(refusal("\u00a0master: a"), HasSubstr("no-break space"));
  EXPECT_EQ(refusal("```yaml\nid: x\n```"), "minion:1: remove the ``` lines");
  EXPECT_EQ(refusal("// web\n{\"id\": \"x\"}"), "minion:1: a comment starts with #");
  EXPECT_THAT(refusal("id =\u00a0'x'", "holdfast.toml"),
              HasSubstr("holdfast.toml:1: id: a no-break space"));
}

TEST_F(Yaml, NoFaultSwallowsTheOptionsAfterIt) {
  EXPECT_THAT(refusal("id: x\nnote: 'oops\nuser: salt\n"), StartsWith("minion:2: note: a quote"));
  EXPECT_THAT(refusal("id: x\n---\nuser: salt\n"), StartsWith("minion:3: user: starts a second"));
  EXPECT_THAT(refusal("  id: x\nuser: salt\n"), StartsWith("minion:2: user: starts a second"));
  EXPECT_THAT(refusal("{id: x},\nuser: salt\n"), StartsWith("minion:1: "));
  EXPECT_THAT(refusal("id: x\nuser:salt\n"), StartsWith("minion:2: user: "));
  EXPECT_THAT(refusal("id: x\nuser = salt\n"), StartsWith("minion:2: "));
  EXPECT_THAT(refusal("id: x\nuser:salt\nmaster: m\n"), StartsWith("minion:"));
}

TEST_F(Yaml, AFaultDoesNotRepeatItsLine) {
  for (const char* text :
       {"a: 1\nmysql.pass hunter2\n", "a: 1\nmysql.pass:hunter2\n", "mysql.pass: hunter2: x\n",
        "mysql.pass: \"hunter2\n", "mysql.pass: *hunter2\n", "mysql.pass: !hunter2\n"}) {
    EXPECT_THAT(refusal(text),
                testing::AllOf(StartsWith("minion:"), testing::Not(HasSubstr("hunter2"))));
  }
  EXPECT_THAT(refusal("mysql.pass: *hunter2\n"), HasSubstr("starts with * needs quotes"));
  for (const char* text : {R"(mysql.pass: "hun\ter\2")", R"(mysql.pass: "\ud800")"}) {
    EXPECT_EQ(
        refusal(text),
        "minion:1: mysql.pass: a value with a backslash needs single quotes, not double ones");
  }
}

TEST_F(Yaml, SizeDepthAndAliasesAreLimited) {
  EXPECT_EQ(refusal(std::string(kMaxFileBytes + 1, '#')), "minion: is larger than 8 MiB");
  EXPECT_THAT(refusal("x: " + std::string(100, '[') + std::string(100, ']')),
              HasSubstr("deeper than 48"));
  EXPECT_THAT(refusal("x: &x [*x]"), HasSubstr("refers to itself"));
  std::string bomb = "a0: &a0 " + std::string(100000, 'x') + "\n";
  for (int i = 1; i < 40; ++i) bomb += cat("a", i, ": &a", i, " [*a", i - 1, ", *a", i - 1, "]\n");
  EXPECT_THAT(refusal(bomb), HasSubstr("too many values"));
}

TEST(YamlProperty, AnyTextIsReadOrRefusedWithALine) {
  const std::vector<std::string> pieces = {
      "master", "a",  ": ",  ":",  "\n", "\n ", " ", "- ", "[",   "]", "{",  "}", ",",
      "'",      "\"", "&a ", "*a", "<<", "? ",  "|", "!",  "---", "#", "\t", "%"};
  EXPECT_TRUE(rc::check([&pieces] {
    std::string text =
        join(*rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces)), "");
    Findings findings;
    const bool read = parse_yaml(text + "\n", "f", findings).has_value();
    RC_ASSERT(read == findings.errors().empty());
    if (!read) RC_ASSERT(findings.errors().front().starts_with("f:"));
  }));
}

}  // namespace
}  // namespace holdfast::config
