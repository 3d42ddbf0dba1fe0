#include <gmock/gmock.h>

#include "agent/config/coerce.h"
#include "agent/config/report.h"
#include "agent/config/testing.h"

namespace holdfast::config {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
using Settings = ConfigTest;

TEST(OptionTable, EveryRowIsUniqueExplainedAndHasAValidDefault) {
  for (const Area& area : areas()) {
    for (const Option& option : area.options) {
      EXPECT_EQ(find_option(option.key), &option) << option.key;
      EXPECT_THAT(std::string(option.help), testing::EndsWith(".")) << option.key;
      EXPECT_EQ(default_value(option).is_nil(), option.fallback.empty()) << option.key;
    }
  }
}

TEST_F(Settings, DefaultsKeepAMinionConnected) {
  const Config config = yaml("# nothing\n");
  EXPECT_EQ(config.duration("master_alive_interval"), 5s);
  EXPECT_EQ(config.integer("master_tries"), -1);
  EXPECT_TRUE(config.flag("sign_pub_messages"));
  EXPECT_FALSE(config.is_set("ipv6"));
  EXPECT_THAT(config.warnings(), testing::IsEmpty());
}

TEST_F(Settings, TimesAreInSaltsUnits) {
  const std::vector<std::tuple<std::string, std::string, Duration>> cases = {
      {"master_alive_interval", "30", 30s},
      {"master_alive_interval", "0.25", 250ms},
      {"master_alive_interval", "'30'", 30s},
      {"master_alive_interval", "250ms", 250ms},
      {"master_alive_interval", "2 min", 120s},
      {"master_alive_interval", "False", 0s},
      {"master_alive_interval", "", 5s},
      {"ping_interval", "2", 120s},
      {"ping_interval", "30s", 30s},
      {"recon_default", "300000", 300s},
      {"retry_dns", "0", 0s},
      {"retry_dns", "True", 1s},
      {"random_reauth_delay", "300", 300s},
      {"auth_timeout", "060", 60s}};
  for (const auto& [key, text, expected] : cases) {
    EXPECT_EQ(yaml(cat(key, ": ", text)).duration(key), expected) << key << ": " << text;
  }
  EXPECT_EQ(yaml("ping_interval: 30s").values()["ping_interval"], Value(0.5));
}

TEST_F(Settings, DeadlinesAreOneForAllOrATableWithTheMostExactFirst) {
  EXPECT_EQ(toml("").value("jobs.timeout"), Value::map({{"*", 0}}));
  EXPECT_EQ(toml("[jobs]\ntimeout = '2h'").value("jobs.timeout"), Value::map({{"*", 7200}}));
  EXPECT_EQ(toml("[jobs.timeout]\n'*' = 9\n'state.*' = '1 min'\ncmd.run = 0.5\nstate.sls = 0")
                .value("jobs.timeout"),
            Value::map({{"state.sls", 0}, {"cmd.run", 0.5}, {"state.*", 60}, {"*", 9}}));
  EXPECT_THAT(refusal("[jobs.timeout]\n'cmd.*' = 1\nstate = 5", "holdfast.toml"),
              testing::ContainsRegex("holdfast.toml:3.*jobs.timeout.*\"state.\\*\""));
  EXPECT_THAT(refusal("[jobs.timeout]\ncmd.run = 'soon'", "holdfast.toml"),
              testing::ContainsRegex("holdfast.toml:2.*jobs.timeout.*seconds"));
}

TEST_F(Settings, FlagsAndNumbersAreReadAsMeant) {
  for (const std::string text : {"1", "true", "True", "yes", "'True'"}) {
    EXPECT_TRUE(yaml("tcp_keepalive: " + text).flag("tcp_keepalive")) << text;
  }
  for (const std::string text : {"0", "False", "off", "-1", "'false'"}) {
    EXPECT_FALSE(yaml("tcp_keepalive: " + text).flag("tcp_keepalive")) << text;
  }
  EXPECT_EQ(yaml("master_tries: 10").integer("master_tries"), 10);
  EXPECT_EQ(yaml("master_port: '443'").integer("master_port"), 443);
  EXPECT_EQ(yaml("umask: 027").integer("umask"), 027);
  EXPECT_EQ(yaml("hash_type: SHA512").text("hash_type"), "sha512");
  EXPECT_EQ(yaml("log_level: WARN").text("log_level"), "warning");
  EXPECT_FALSE(yaml("ipv6: None").is_set("ipv6"));
}

std::string key_of(const std::string& line) { return line.substr(0, line.find(':')); }

TEST_F(Settings, AnUnusableValueGivesWayToTheDefaultWithAWarning) {
  for (const std::string line : {"master_alive_interval: soon",
                                 "master_alive_interval: -1",
                                 "master_alive_interval: 0,25",
                                 "master_alive_interval: True",
                                 "master_alive_interval: .nan",
                                 "master_alive_interval: 1e300",
                                 "master_alive_interval: 1e-9",
                                 "ping_interval: -1",
                                 "retry_dns: -1",
                                 "auth_timeout: 0",
                                 "master_tries: -2",
                                 "tcp_pub_port: [4514]",
                                 "grains: [a]",
                                 "keysize: 512",
                                 "log_level: loud",
                                 "cachedir: [a]",
                                 "loop_interval: 0",
                                 "schedule: [a]",
                                 "recon_max: sdb://a/b",
                                 "autosign_grains: True"}) {
    EXPECT_THAT(warnings("id: a\n" + line), StartsWith(cat("minion:2: ", key_of(line), ": ")));
    EXPECT_EQ(loaded().values(), Value::map({{"id", "a"}})) << line;
  }
  EXPECT_EQ(warnings("auth_timeout: 0"),
            "minion:1: auth_timeout: expected at least 0.001, not '0'; the default, 5, is used");
}

TEST_F(Settings, EveryKindOfNothingLeavesTheDefault) {
  for (const std::string line :
       {"grains: []", "grains: None", "acceptance_wait_time_max: None", "auth_tries: ''",
        "master_port: {}", "cachedir: ''", "user: []", "sudo_user: 0", "master_finger: {}",
        "ssl: ''", "umask: False", "source_interface_name: None",
        "sign_pub_messages:", "include: 0"}) {
    EXPECT_EQ(warnings(line), "") << line;
    EXPECT_FALSE(loaded().values()[key_of(line)].truthy()) << line;
  }
  EXPECT_TRUE(yaml("sign_pub_messages: ''").flag("sign_pub_messages"));
  EXPECT_FALSE(yaml("enable_legacy_startup_events:").flag("enable_legacy_startup_events"));
}

TEST_F(Settings, ADoubtfulFlagThatGuardsIsReadAsSaltReadsIt) {
  for (const auto& [line, expected] :
       std::vector<std::pair<std::string, bool>>{{"open_mode: 'True'", false},
                                                 {"open_mode: 1", false},
                                                 {"verify_master_pubkey_sign: 'False'", true},
                                                 {"verify_master_pubkey_sign: None", true},
                                                 {"minion_sign_messages: -1", true},
                                                 {"job_ack_event: [a]", true}}) {
    EXPECT_THAT(warnings(line), HasSubstr("and so does holdfast")) << line;
    EXPECT_EQ(loaded().flag(key_of(line)), expected) << line;
  }
}

TEST_F(Settings, NoDefaultStandsInForWhoTheMinionIsOrWhomItObeys) {
  for (const std::string line :
       {"master_port: 65536", "master_port: 1.5", "umask: 089", "keysize: big", "transport: raet",
        "user: [a]", "source_address: eth0", "pki_dir: ''", "root_dir: sdb://a/b"}) {
    EXPECT_THAT(refusal("id: a\n" + line), StartsWith(cat("minion:2: ", key_of(line), ": ")));
  }
  EXPECT_EQ(split(refusal("publish_port: x\nmaster_port: 0"), "\n").size(), 2U);
}

TEST_F(Settings, PythonGetsTheOnePatternThatSaltsSchedulerExpects) {
  EXPECT_EQ(yaml("default_include: minion.d/*.conf").values()["default_include"],
            Value("minion.d/*.conf"));
}

TEST_F(Settings, WhatSaltCallWouldLackGetsAWarning) {
  EXPECT_THAT(warnings("master = 'a'", "holdfast.toml"), HasSubstr("salt-call does not read"));
  EXPECT_EQ(warnings("master = 'a'\nworker.python = false", "holdfast.toml"), "");
  write("minion.d/master.conf", "master: b");
  EXPECT_EQ(warnings("master = 'a'", "holdfast.toml"), "");
}

TEST_F(Settings, OtherKeysPassThroughUntouched) {
  EXPECT_EQ(warnings("saltenv:\nmysql.host: db\nreturn: [a, b]\nengines: [x]\nvault: "
                     "sdb://a/b\ngitfs_base: x"),
            "");
  EXPECT_EQ(loaded().values(), Value::map({{"engines", Value::list({"x"})},
                                           {"gitfs_base", "x"},
                                           {"mysql.host", "db"},
                                           {"return", Value::list({"a", "b"})},
                                           {"saltenv", {}},
                                           {"vault", "sdb://a/b"},
                                           {"id", "in-use"}}));
}

TEST_F(Settings, WhatNarrowsIsHonoured) {
  const std::string finger = join(std::vector<std::string>(32, "ab"), ":");
  EXPECT_EQ(
      yaml("master_finger: " + join(std::vector<std::string>(32, "AB"), "")).text("master_finger"),
      finger);
  EXPECT_EQ(yaml("master_finger: ''").text("master_finger"), "");
  EXPECT_EQ(yaml("disable_modules: cmd, service").values()["disable_modules"],
            Value::list({"cmd", "service"}));
  EXPECT_EQ(yaml("disable_modules: [cmd, ~]").values()["disable_modules"], Value::list({"cmd"}));
  EXPECT_EQ(yaml("disable_modules: {cmd: 1}").values()["disable_modules"], Value::list({"cmd"}));
  EXPECT_EQ(yaml("cmd_blacklist_glob: rm *").values()["cmd_blacklist_glob"], Value::list({"rm *"}));
  EXPECT_EQ(yaml("transport: tcp\nssl: {}").value("ssl"), Value(true));
  EXPECT_EQ(yaml("transport: tcp\nssl: {cert_reqs: CERT_REQUIRED, ciphers: }").value("ssl"),
            Value::map({{"cert_reqs", "CERT_REQUIRED"}}));
  EXPECT_EQ(warnings("ssl: False\nsource_ret_port: 0\ndiscovery: False\nkeys.cache_driver: redis"),
            "");
}

TEST_F(Settings, WhatNarrowsAndCannotBeHonouredStopsTheStart) {
  for (const std::string text : {"ssl: True",
                                 "ssl: {}",
                                 "ssl: {verify_flags: [X]}\ntransport: tcp",
                                 "ssl: on please\ntransport: tcp",
                                 "ssl: {cert_reqs: required}\ntransport: tcp",
                                 "master_finger: ab:cd",
                                 "master_finger: salt",
                                 "master_fingerprint: ab",
                                 "Master-Finger: ab",
                                 "disable_module: [cmd]",
                                 "open_mode: True\nverify_master_pubkey_sign: True",
                                 "fips_mode: True",
                                 "key_type: ed25519",
                                 "key_type: dsa",
                                 "signing_algorithm: Ed25519-NONE",
                                 "signing_algorithm: PSS-SHA1",
                                 "symmetric_algorithm: aes-256",
                                 "disable_modules: [sdb://a/b]",
                                 "whitelist_modules: [~]",
                                 "cmd_whitelist_glob: [~]"}) {
    EXPECT_THAT(refusal(text), StartsWith("minion:1: " + text.substr(0, text.find(':'))));
  }
}

TEST_F(Settings, LikelyMistakesGetAdvice) {
  EXPECT_EQ(warnings("master_alive_check: 30"),
            "minion:1: master_alive_check: is not an option; did you mean master_alive_interval?");
  EXPECT_THAT(warnings("mastre: a"), HasSubstr("did you mean master?"));
  EXPECT_THAT(warnings("startup_state: highstate"), HasSubstr("did you mean startup_states?"));
  EXPECT_THAT(warnings("ping_interval: 60"), HasSubstr("is in minutes"));
  EXPECT_THAT(warnings("recon_max: 10"), HasSubstr("is in milliseconds"));
  EXPECT_THAT(warnings("master_alive_interval: 30000"), HasSubstr("not milliseconds"));
  EXPECT_THAT(warnings("restart_on_error: True"), HasSubstr("is not acted on"));
  EXPECT_THAT(warnings("source_ret_port: 49017"), HasSubstr("is not acted on"));
  EXPECT_THAT(warnings("discovery: True"), HasSubstr("is not acted on"));
  EXPECT_THAT(warnings("ssl: {ssl_version: PROTOCOL_TLSv1}\ntransport: tcp"),
              HasSubstr("1.2 or later"));
  EXPECT_THAT(warnings("retry_dns_count: 3"), HasSubstr("is not acted on"));
  EXPECT_THAT(warnings("log_file: udp://logs:514"), HasSubstr("is not acted on"));
  EXPECT_EQ(warnings("ping_interval: 2\nrecon_max: 350000\nmaster_alive_interval: 600\nroles: [a]"),
            "");
}

TEST_F(Settings, ABusThatLocalUsersCanReachGetsAWarning) {
  EXPECT_THAT(warnings("ipc_mode: tcp"), testing::HasSubstr("every local user"));
  EXPECT_EQ(warnings("ipc_mode: ipc"), "");
}

TEST_F(Settings, TheReportHidesSecrets) {
  const Config config = yaml(
      "mysql.pass: s3cret\nvault: {auth: {id: s3cret}, url: v}\n"
      "grains: {api_token: s3cret}\ndb: ['postgres://u:s3cret@h/d', 'password=s3cret']\n");
  std::string shown;
  for (const Effective& option : effective_options(config)) shown += option.value.describe(1000);
  EXPECT_THAT(shown, testing::Not(HasSubstr("s3cret")));
  EXPECT_THAT(shown, HasSubstr(R"("url": "v")"));
}

}  // namespace
}  // namespace holdfast::config
