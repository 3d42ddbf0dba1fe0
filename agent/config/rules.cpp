#include "agent/config/rules.h"

#include <net/if.h>

#include <algorithm>
#include <array>

#include "agent/config/proxy.h"
#include "agent/config/words.h"
#include "base/address.h"

namespace holdfast::config {
namespace {

// Salt compares the text, so its form is lower-case pairs with colons.
void normalize_finger(Setting& finger, Findings& findings) {
  std::string digits = to_lower(finger.value.text());
  std::erase_if(digits, [](char c) { return c == ':' || c == ' ' || c == '\n'; });
  if (digits.find_first_not_of("0123456789abcdef") != std::string::npos || digits.size() % 2 != 0 ||
      digits.empty() != finger.value.text().empty()) {
    findings.error(finger.origin, "master_finger",
                   "expected pairs of hex digits, as `salt-key -F master` prints them, not " +
                       quote(finger.value.text()));
    finger.value = "";
    return;
  }
  std::vector<std::string> pairs;
  for (std::size_t i = 0; i < digits.size(); i += 2) pairs.push_back(digits.substr(i, 2));
  finger.value = join(pairs, ":");
}

void check_ssl_entry(std::string_view key, const Value& value, const Origin& origin,
                     Findings& findings) {
  std::string_view choices;
  if (key == "cert_reqs") choices = "CERT_NONE CERT_OPTIONAL CERT_REQUIRED";
  if (key == "ssl_version")
    choices = "PROTOCOL_TLS PROTOCOL_TLS_CLIENT PROTOCOL_SSLv23 PROTOCOL_TLSv1_2";
  const std::string name = cat("ssl.", key);
  if (choices.empty() && !is_one_of(key, "keyfile certfile ca_certs ciphers")) {
    findings.error(origin, name,
                   "is not supported; holdfast takes keyfile, certfile, ca_certs, cert_reqs, "
                   "ssl_version and ciphers");
  } else if (!choices.empty() && !is_one_of(value.text(), choices)) {
    findings.error(origin, name,
                   cat("expected ", list_in_words(choices), ", not ", value.describe()));
  } else if (value.text().empty() || value.text().starts_with("sdb://")) {
    findings.error(origin, name, "expected plain text, not " + value.describe());
  }
}

void normalize_ssl(Setting& ssl, Findings& findings) {
  if (ssl.value.as_bool()) return;
  Value::Map* entries = ssl.value.as_map();
  if (entries == nullptr) {
    findings.error(ssl.origin, "ssl", "expected True, False or a map");
    ssl.value = false;
    return;
  }
  std::erase_if(*entries, [&](const auto& entry) {
    const bool outdated = entry.first.text() == "ssl_version" &&
                          is_one_of(entry.second.text(), "PROTOCOL_TLSv1 PROTOCOL_TLSv1_1");
    if (outdated)
      findings.warn(ssl.origin, "ssl.ssl_version", "is not acted on: TLS is 1.2 or later");
    return outdated || entry.second.is_nil() || entry.second == Value("");
  });
  for (const auto& [key, value] : *entries)
    check_ssl_entry(key.text(), value, ssl.origin, findings);
  if (ssl.value.find("keyfile") != nullptr && ssl.value.find("certfile") == nullptr) {
    findings.error(ssl.origin, "ssl.keyfile", "needs a certfile beside it");
  }
  // An empty map asks for TLS too, and must not look false.
  if (entries->empty()) ssl.value = true;
}

class Rules {
 public:
  Rules(const Config& config, Findings& findings) : config_(config), findings_(findings) {}

  void check_trust() {
    if (config_.value("ssl").truthy() && config_.text("transport") == "zeromq") {
      error("ssl", "needs `transport: tcp`, `ws` or `detect`; ZeroMQ would connect without TLS");
    }
    if (config_.flag("always_verify_signature") && !config_.flag("verify_master_pubkey_sign")) {
      error("always_verify_signature", "checks nothing without `verify_master_pubkey_sign: True`");
    }
    if (config_.flag("open_mode")) {
      if (!config_.text("master_finger").empty() || config_.flag("verify_master_pubkey_sign")) {
        error("open_mode",
              "would switch off `master_finger` and `verify_master_pubkey_sign`; keep one");
      }
      warn("open_mode", "lets any machine that answers as the master run anything here");
    }
    for (const std::string_view key : {"encryption_algorithm", "signing_algorithm", "hash_type"}) {
      const std::string name = to_lower(config_.text(key));
      if (config_.flag("fips_mode") && (name.ends_with("sha1") || name == "md5")) {
        error("fips_mode", cat("does not allow ", key, " ", config_.text(key)));
      }
    }
    const auto bus = config_.settings().find("ipc_mode");
    if (bus != config_.settings().end() && bus->second.value.text() == "tcp") {
      warn("ipc_mode",
           "tcp lets every local user read the event bus and, with Salt before 3008.6, run "
           "anything here; remove the line");
    }
    check_finger_length();
    check_key_type();
  }

  void check_network() {
    const std::string source = config_.text("source_address");
    const std::string interface = config_.text("source_interface_name");
    if (!source.empty() && !IpAddress::parse(source)) {
      error("source_address", "expected an IP address, not " + quote(source));
    }
    if (interface.size() >= IFNAMSIZ || interface.find_first_of("/ ") != std::string::npos) {
      error("source_interface_name", quote(interface) + " cannot be the name of an interface");
    }
    if (const Value proxy = config_.value("link.proxy"); proxy.truthy()) {
      if (const auto parsed = Proxy::parse(proxy.text()); !parsed)
        error("link.proxy", parsed.error().message);
    }
    if (config_.is_set("publish_port") &&
        config_.integer("publish_port") == config_.integer("master_port")) {
      warn("publish_port", "is the same as master_port, and a master needs two ports");
    }
    if (config_.integer("master_port") == 4505) {
      warn("master_port", "4505 is usually the publish port; requests go to 4506");
    }
  }

  void check_paths() {
    for (const std::string_view key : {"pki_dir", "paths.state_dir", "paths.run_dir"}) {
      if (config_.text(key).empty()) error(key, "is empty");
    }
    if (config_.paths().log_file.empty() && !config_.text("log_file").empty()) {
      warn("log_file", "is not acted on: of syslog addresses, only file:///dev/log is supported");
    }
    const Value domain = config_.value("minion_id_remove_domain");
    if (!domain.as_bool() && !domain.is_string()) {
      warn("minion_id_remove_domain", "expected True, False or a domain; it is ignored");
    }
  }

  void check_units() {
    if (const Duration ping = config_.duration("ping_interval"); ping >= 15min) {
      warn("ping_interval", cat("is in minutes: this is a ping every ", to_seconds(ping) / 60,
                                " minutes. For seconds, see master_alive_interval"));
    }
    for (const std::string_view key : {"recon_default", "recon_max"}) {
      if (const Duration wait = config_.duration(key); wait > 0s && wait < 100ms) {
        warn(key, cat("is in milliseconds: this is ", to_seconds(wait), " s"));
      }
    }
    for (const std::string_view key :
         {"master_alive_interval", "master_failback_interval", "auth_timeout", "retry_dns",
          "acceptance_wait_time", "random_reauth_delay", "random_startup_delay"}) {
      if (const Duration wait = config_.duration(key); wait >= 1000s && wait % 500s == 0s) {
        warn(key, cat("is in seconds, not milliseconds: this is ", wait / 1min, " minutes"));
      }
    }
    if (config_.duration("master_alive_interval") == 0s) {
      warn("master_alive_interval",
           "0 turns probes off, so a silent master can go unnoticed; "
           "remove the line to probe every 5 s");
    }
  }

 private:
  void error(std::string_view key, std::string_view cause) {
    findings_.error(config_.origin(key), key, cause);
  }
  void warn(std::string_view key, std::string_view advice) {
    findings_.warn(config_.origin(key), key, advice);
  }

  // Each type but RSA has one signature, named after it, and cannot encrypt.
  void check_key_type() {
    const std::string type = config_.text("key_type");
    const std::string signing = config_.text("signing_algorithm");
    const std::string needed =
        signing.ends_with("-NONE") ? to_lower(signing.substr(0, signing.find('-'))) : "rsa";
    if (type != needed && type == "rsa") {
      error("signing_algorithm", cat(signing, " needs `key_type: ", needed, '`'));
    } else if (type != needed) {
      const std::string own = type == "ed25519" ? "Ed25519" : "MLDSA" + type.substr(5);
      error("key_type", cat(type, " needs `signing_algorithm: ", own, "-NONE`"));
    }
    if (type != "rsa" && config_.text("encryption_algorithm").starts_with("OAEP")) {
      error("key_type", cat(type,
                            " needs a key exchange, such as `encryption_algorithm: "
                            "X25519-HKDF-SHA256`; OAEP is for RSA keys"));
    }
    if (type != "rsa" && config_.text("transport") != "zeromq") {
      warn("key_type",
           "must be rsa unless the transport is zeromq: a Salt 3008.7 master cannot "
           "check another key there, and then sends this minion no jobs by name");
    }
  }

  void check_finger_length() {
    constexpr std::array<std::pair<std::string_view, std::size_t>, 12> kDigestBytes = {
        {{"md5", 16},
         {"sha1", 20},
         {"sha224", 28},
         {"sha256", 32},
         {"sha384", 48},
         {"sha512", 64},
         {"sha3_224", 28},
         {"sha3_256", 32},
         {"sha3_384", 48},
         {"sha3_512", 64},
         {"blake2b", 64},
         {"blake2s", 32}}};
    const std::size_t pairs = (config_.text("master_finger").size() + 1) / 3;
    for (const auto& [hash, bytes] : kDigestBytes) {
      if (hash != config_.text("hash_type") || pairs == 0 || pairs == bytes) continue;
      error("master_finger", cat("has ", pairs, " pairs of digits, and a fingerprint by hash_type ",
                                 hash, " has ", bytes));
    }
  }

  const Config& config_;
  Findings& findings_;
};

}  // namespace

void normalize_trust(Config::Settings& settings, Findings& findings) {
  if (const auto finger = settings.find("master_finger"); finger != settings.end()) {
    normalize_finger(finger->second, findings);
  }
  if (const auto ssl = settings.find("ssl"); ssl != settings.end())
    normalize_ssl(ssl->second, findings);
}

void check_rules(const Config& config, Findings& findings) {
  Rules rules(config, findings);
  rules.check_trust();
  rules.check_network();
  rules.check_paths();
  rules.check_units();
}

}  // namespace holdfast::config
