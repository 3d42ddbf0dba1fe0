#include "agent/config/report.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "agent/config/coerce.h"
#include "agent/config/proxy.h"
#include "agent/config/salt_options.h"

namespace holdfast::config {
namespace {

constexpr std::string_view kHidden = "(hidden)";

bool names_a_secret(std::string_view key) {
  const std::string name = to_lower(key);
  return std::ranges::any_of(split("pass pwd secret token credential key auth", " "),
                             [&name](auto hint) { return name.find(hint) != std::string::npos; });
}

bool holds_a_secret(std::string_view text) {
  const bool url_with_user =
      text.find("://") != std::string_view::npos && text.find('@') != std::string_view::npos;
  return url_with_user || (text.find('=') != std::string_view::npos && names_a_secret(text));
}

// People paste this output into tickets.
Value without_secrets(Value value) {
  if (holds_a_secret(value.text())) return kHidden;
  if (Value::List* items = value.as_list()) {
    for (Value& item : *items) item = without_secrets(std::move(item));
  }
  if (Value::Map* entries = value.as_map()) {
    for (auto& [key, item] : *entries) {
      item = names_a_secret(key.text()) ? kHidden : without_secrets(std::move(item));
      if (holds_a_secret(key.text())) key = kHidden;
    }
  }
  return value;
}

Value effective_value(const Config& config, const Option& option) {
  const Paths& paths = config.paths();
  const std::map<std::string_view, std::string> resolved = {
      {"id", config.id()},          {"root_dir", paths.root_dir}, {"pki_dir", paths.pki_dir},
      {"cachedir", paths.cachedir}, {"sock_dir", paths.sock_dir}, {"pidfile", paths.pidfile},
      {"log_file", paths.log_file}};
  if (const auto found = resolved.find(option.key); found != resolved.end()) return found->second;
  Value value = config.value(option.key);
  if (value.is_nil()) return value;
  if (const size_t at = value.text().rfind('@');
      option.key == "link.proxy" && at != std::string::npos) {
    return cat("http://", kHidden, value.text().substr(at));
  }
  if (option.type == Type::kPath) return config.path(option.key).string();
  if (option.type == Type::kOctal) {
    const std::int64_t bits = config.integer(option.key);
    return cat(bits / 64, bits / 8 % 8, bits % 8);
  }
  return option.type == Type::kMap ? without_secrets(std::move(value)) : value;
}

}  // namespace

std::vector<Effective> effective_options(const Config& config) {
  std::vector<Effective> options;
  for (const Area& area : areas()) {
    for (const Option& option : area.options) {
      const bool has_unit = unit_of(option.type) != 0s || option.type == Type::kBytes;
      options.push_back({std::string(option.key), effective_value(config, option),
                         has_unit ? type_name(option.type) : "",
                         option.key == "id" ? config.id_origin() : config.origin(option.key),
                         "holdfast"});
    }
  }
  for (const auto& [key, setting] : config.settings()) {
    if (find_option(key) != nullptr) continue;
    const bool ignored = find_ignored(key, setting.value) != nullptr;
    const bool secret = setting.value.truthy() && !ignored && names_a_secret(key);
    options.push_back({key, secret ? kHidden : without_secrets(setting.value), "", setting.origin,
                       ignored ? "nothing" : "salt"});
  }
  return options;
}

Findings check_against_machine(const Config& config) {
  Findings findings;
  const std::string user = config.text("user");
  if (!user.empty() && getpwnam(user.c_str()) == nullptr) {
    findings.error(config.origin("user"), "user", "there is no user " + quote(user));
  }
  // These are warnings, because the daemon starts without the file and keeps trying.
  const auto expect_file = [&](std::string_view key, const std::string& path) {
    if (path.empty() || access(path.c_str(), R_OK) == 0) return;
    findings.warn(config.origin(key), key, system_error(errno, "cannot read " + path).message);
  };
  if (config.flag("verify_master_pubkey_sign")) {
    expect_file("verify_master_pubkey_sign",
                config.paths().pki_dir / (config.text("master_sign_key_name") + ".pub"));
  }
  const Value ssl = config.value("ssl");
  for (const std::string_view name : {"keyfile", "certfile", "ca_certs"}) {
    expect_file("ssl", std::string(ssl[name].text()));
  }
  const auto proxy = Proxy::parse(config.value("link.proxy").text());
  const Origin origin = config.origin("link.proxy");
  struct stat file {};
  if (proxy && !proxy->credentials.empty() && stat(origin.file.c_str(), &file) == 0 &&
      (file.st_mode & S_IROTH) != 0) {
    findings.warn(origin, "link.proxy",
                  "has a password, and every user can read this file; use `chmod o-r`");
  }
  return findings;
}

}  // namespace holdfast::config
