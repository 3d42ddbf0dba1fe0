#include "agent/config/identity.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "agent/config/layout.h"
#include "agent/config/paths.h"
#include "agent/config/text_file.h"
#include "base/address.h"
#include "base/file.h"

namespace holdfast::config {
namespace {

constexpr std::size_t kLongestId = 255;  // It is a file's name on the master.

// Python's socket.getfqdn: the first name with a dot that the host's first address goes by.
std::string qualified_name(const std::string& host) {
  addrinfo* found = nullptr;
  const addrinfo hints{.ai_flags = 0, .ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
  if (getaddrinfo(host.c_str(), nullptr, &hints, &found) != 0) return host;
  const std::optional<Endpoint> endpoint = Endpoint::from_sockaddr(found->ai_addr);
  freeaddrinfo(found);
  if (!endpoint) return host;

  const bool v4 = endpoint->address.family == Family::kV4;
  hostent entry{};
  hostent* answer = nullptr;
  std::array<char, 16384> buffer{};
  int error = 0;
  gethostbyaddr_r(endpoint->address.bytes.data(), v4 ? 4 : 16, v4 ? AF_INET : AF_INET6, &entry,
                  buffer.data(), buffer.size(), &answer, &error);
  if (answer == nullptr) return host;
  std::vector<std::string> names = {entry.h_name};
  for (char** alias = entry.h_aliases; *alias != nullptr; ++alias) names.emplace_back(*alias);
  const auto dotted = std::ranges::find_if(
      names, [](const std::string& name) { return name.find('.') != std::string::npos; });
  return dotted != names.end() ? *dotted : names.front();
}

void add_names_from_file(const std::string& path, std::vector<std::string>& names) {
  const std::string text = read_file(path, kMaxFileBytes).value_or("");
  for (const std::string_view line : split(text, "\n")) {
    std::vector<std::string_view> words = split(line.substr(0, line.find('#')), " \t\r");
    std::erase(words, "");
    if (words.size() == 1) names.emplace_back(words.front());
    if (words.size() > 1 && (words.front().starts_with("127.") || words.front() == "::1")) {
      names.insert(names.end(), words.begin() + 1, words.end());
    }
  }
}

void add_own_addresses(std::vector<std::string>& names) {
  ifaddrs* interfaces = nullptr;
  if (getifaddrs(&interfaces) != 0) return;
  std::vector<IpAddress> addresses;
  for (const ifaddrs* item = interfaces; item != nullptr; item = item->ifa_next) {
    if (item->ifa_addr == nullptr || item->ifa_addr->sa_family != AF_INET) continue;
    const auto endpoint = Endpoint::from_sockaddr(item->ifa_addr);
    if (endpoint && (item->ifa_flags & IFF_LOOPBACK) == 0) addresses.push_back(endpoint->address);
  }
  freeifaddrs(interfaces);
  std::ranges::sort(addresses);
  for (const IpAddress& address : addresses) names.push_back(address.to_string());
}

std::string name_of_this_machine() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  std::vector<std::string> names = {qualified_name(host.data()), host.data()};
  for (const char* path : {"/etc/hostname", "/etc/nodename", "/etc/hosts"}) {
    add_names_from_file(path, names);
  }
  add_own_addresses(names);
  const std::string name = first_distinct_name(names);
  return name.empty() ? "localhost" : name;
}

std::string derive_id(const Config& config) {
  std::string id = name_of_this_machine();
  if (config.flag("minion_id_lowercase")) id = to_lower(id);
  const Value domain = config.value("minion_id_remove_domain");
  if (domain == Value(true)) return id.substr(0, id.find('.'));
  const std::string suffix = to_lower(cat(".", domain.text()));
  if (domain.is_string() && to_lower(id).ends_with(suffix)) id.resize(id.size() - suffix.size());
  return id;
}

Identity read_id_file(const std::filesystem::path& path, Findings& findings) {
  if (!path_exists(path)) return {};
  const std::string text = read_text_file(path, findings).value_or("");
  const std::string_view id = trim(split(text, "\n").front());
  if (id == "localhost") return {};
  if (!id.empty() && starts_with_byte_order_mark(path)) {
    findings.warn({path, 1}, "id",
                  "starts with a byte-order mark, which Salt takes for a part of the id and "
                  "holdfast does not; save the file without it");
  }
  return {std::string(id), {path, 1}};
}

}  // namespace

std::filesystem::path id_file(const Config& config) {
  return under_root(config, cat(layout_of(config.paths().config_dir).config_dir, "/minion_id"));
}

std::string first_distinct_name(const std::vector<std::string>& names) {
  const auto is_shared = [](const std::string& name) {
    for (const std::string_view prefix :
         {"localhost", "ip6-", "ipv6-", "127.", "0.0.0.0", "::1", "fe00::", "fe02::"}) {
      if (name.starts_with(prefix)) return true;
    }
    return name.empty() || name.ends_with(".ip6.arpa");
  };
  const auto found = std::ranges::find_if_not(names, is_shared);
  return found != names.end() ? *found : "";
}

Identity find_identity(const Config& config, const std::filesystem::path& directory,
                       std::string_view id_in_use, Findings& findings) {
  Identity id{config.text("id"), config.origin("id")};
  if (config.flag("minion_id_caching")) {
    if (id.value.empty()) id = read_id_file(id_file(config), findings);
    if (id.value.empty()) id = read_id_file(directory / "minion_id", findings);
  }
  if (id.value.empty() && !id_in_use.empty()) return {std::string(id_in_use)};
  if (id.value.empty()) {
    const auto function = config.settings().find("id_function");
    if (function != config.settings().end() && function->second.value.truthy()) {
      findings.error(function->second.origin, "id_function",
                     "only Salt can call it: set `id`, or run `salt-call --local grains.get id` "
                     "once, which writes the minion_id file");
      return id;
    }
    id.value = id.derived = derive_id(config);
  }

  const std::string domain = config.text("append_domain");
  const bool own_address = IpAddress::parse(id.derived).has_value();
  if (!own_address && !id.value.ends_with(domain) && !id.value.ends_with('.')) {
    id.value += "." + domain;
  }
  if (id.value.size() > kLongestId || printable(id.value, kLongestId) != id.value ||
      id.value.find_first_of("/\\") != std::string::npos || id.value == "." || id.value == "..") {
    findings.error(id.origin, "id",
                   cat("a master needs one that can be a file's name, not ", quote(id.value)));
  }
  return id;
}

}  // namespace holdfast::config
