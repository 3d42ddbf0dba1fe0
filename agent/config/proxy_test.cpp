#include "agent/config/proxy.h"

#include <gmock/gmock.h>

#include "agent/config/report.h"
#include "agent/config/testing.h"

namespace holdfast::config {
namespace {

using ProxySetting = ConfigTest;

TEST_F(ProxySetting, IsReadAsPeopleTypeIt) {
  for (const auto& [text, expected] : std::vector<std::pair<std::string, std::string>>{
           {"http://gate:3128", "gate 3128 "},
           {" HTTP://gate:3128/ ", "gate 3128 "},
           {"gate:3128", "gate 3128 "},
           {"http://[2001:db8::1]:8", "2001:db8::1 8 "},
           {"http://ann@gate:8", "gate 8 ann:"},
           {"http://ann:p%40ss%2f@gate:8", "gate 8 ann:p@ss/"},
           {"ann:a@b://#?%z%4@gate:8", "gate 8 ann:a@b://#?%z%4"}}) {
    const Proxy proxy = Proxy::parse(text).value();
    EXPECT_EQ(cat(proxy.host, ' ', proxy.port, ' ', proxy.credentials), expected);
  }
}

TEST_F(ProxySetting, ARefusalDoesNotQuoteThePassword) {
  for (const std::string_view value :
       {"'https://a:hunter2@gate:8'", "'http://a:hunter2@gate'", "'http://a:hunter2'",
        "'http://a:hunter2@gate:8/path'", "'a:hunter2@ga te:8'", "['http://a:hunter2@gate:8']",
        "{password = 'hunter2'}", "http://a:hunter2@gate:8", "'http://a:hunter2@gate:8"}) {
    const std::string message = refusal(cat("[link]\nproxy = ", value), "holdfast.toml");
    EXPECT_THAT(message, testing::StartsWith("holdfast.toml:2"));
    EXPECT_THAT(message, testing::Not(testing::HasSubstr("hunter2")));
  }
}

TEST_F(ProxySetting, OutsideItsTableIsNotPassedOverInSilence) {
  EXPECT_EQ(warnings("proxy: {proxytype: dummy}"), "");
  EXPECT_EQ(warnings("proxy: http://a:hunter2@gate:8"),
            "minion:1: proxy: belongs under [link] in holdfast.toml, to have any effect");
  EXPECT_EQ(refusal("proxy = 'a:hunter2@gate:8'", "holdfast.toml"),
            "holdfast.toml:1: proxy: belongs under [link] in holdfast.toml, to have any effect");
  EXPECT_EQ(refusal("link = 'http://a:hunter2@gate:8'", "holdfast.toml"),
            "holdfast.toml:1: link: expected the table [link], not a URL");
}

TEST_F(ProxySetting, CheckHidesTheCredentialsAndMindsWhoCanReadThem) {
  const Config config = toml("[link]\nproxy = 'ann:hunter@2@gate:8'");
  const std::vector<Effective> options = effective_options(config);
  EXPECT_EQ(std::ranges::find(options, "link.proxy", &Effective::key)->value,
            Value("http://(hidden)@gate:8"));

  using std::filesystem::perms;
  std::filesystem::permissions(directory / "holdfast.toml", perms::owner_all | perms::others_read);
  EXPECT_EQ(check_against_machine(config).warnings().size(), 1U);
  std::filesystem::permissions(directory / "holdfast.toml", perms::owner_all);
  EXPECT_THAT(check_against_machine(config).warnings(), testing::IsEmpty());
}

}  // namespace
}  // namespace holdfast::config
