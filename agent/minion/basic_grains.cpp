#include "agent/minion/basic_grains.h"

#include <ifaddrs.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/address.h"
#include "base/file.h"

namespace holdfast::minion {
namespace {

constexpr size_t kLargestGrainSource = size_t{1} << 20U;

struct Distribution {
  std::string_view id;
  std::string_view os;
  std::string_view family;
  // Elsewhere Salt takes the release from files of that distribution's own.
  bool release_is_version_id = true;
};

constexpr auto kDistributions = std::to_array<Distribution>({
    {"debian", "Debian", "Debian"},
    {"ubuntu", "Ubuntu", "Debian"},
    {"linuxmint", "Mint", "Debian"},
    {"pop", "Pop", "Debian"},
    {"raspbian", "Raspbian", "Debian", false},
    {"almalinux", "AlmaLinux", "RedHat"},
    {"rocky", "Rocky", "RedHat"},
    {"rhel", "RedHat", "RedHat"},
    {"fedora", "Fedora", "RedHat"},
    {"amzn", "Amazon", "RedHat", false},
    {"centos", "", "RedHat", false},
    {"ol", "", "RedHat", false},
    {"sles", "SUSE", "Suse", false},
    {"opensuse-leap", "", "Suse", false},
    {"arch", "Arch", "Arch", false},
    {"alpine", "Alpine", "Alpine", false},
});

std::string_view os_release_field(std::string_view text, std::string_view name) {
  for (const std::string_view line : split(text, "\n")) {
    if (!line.starts_with(cat(name, '='))) continue;
    const std::string_view value = trim(line.substr(name.size() + 1));
    const bool quoted = value.size() >= 2 && (value.front() == '"' || value.front() == '\'');
    return quoted ? value.substr(1, value.size() - 2) : value;
  }
  return {};
}

void add_grains(Value& grains, const Value& more) {
  for (const auto& [name, value] : more.entries()) grains.set(name.text(), value);
}

}  // namespace

Value os_grains(std::string_view os_release) {
  const auto* known =
      std::ranges::find(kDistributions, os_release_field(os_release, "ID"), &Distribution::id);
  if (known == kDistributions.end()) return Value::map();
  Value grains = Value::map({{"os_family", known->family}});
  if (!known->os.empty()) grains.set("os", known->os);
  const std::string_view release = os_release_field(os_release, "VERSION_ID");
  if (release.empty() || !known->release_is_version_id) return grains;
  grains.set("osrelease", release);
  if (const auto major = parse_integer(split(release, ".").front())) {
    grains.set("osmajorrelease", *major);
  }
  if (known->family == "Debian") {
    grains.set("osfullname", os_release_field(os_release, "NAME"));
    const std::string_view codename = os_release_field(os_release, "VERSION_CODENAME");
    if (!codename.empty()) grains.set("oscodename", codename);
  }
  return grains;
}

Value name_grains(const std::string& hostname, std::string_view hosts) {
  std::string_view fqdn;
  for (const std::string_view line : split(hosts, "\n")) {
    std::vector<std::string_view> words = split(line.substr(0, line.find('#')), " \t\r");
    std::erase(words, "");
    if (words.size() < 2 || std::find(words.begin() + 1, words.end(), hostname) == words.end()) {
      continue;
    }
    fqdn = words[1];
    break;
  }
  if (fqdn.empty() && hostname.find('.') != std::string::npos) fqdn = hostname;
  Value grains = Value::map({{"nodename", hostname}, {"localhost", hostname}, {"host", hostname}});
  // Only DNS could tell the rest.
  if (fqdn.empty()) return grains;
  const size_t dot = fqdn.find('.');
  grains.set("fqdn", fqdn);
  grains.set("host", fqdn.substr(0, dot));
  grains.set("domain", dot == std::string_view::npos ? std::string_view() : fqdn.substr(dot + 1));
  return grains;
}

Value collect_basic_grains() {
  utsname system{};
  uname(&system);
  Value grains = Value::map({{"kernel", std::string_view(system.sysname)},
                             {"kernelrelease", std::string_view(system.release)},
                             {"kernelversion", std::string_view(system.version)},
                             {"cpuarch", std::string_view(system.machine)}});
  const auto text_of = [](const char* path) {
    return read_file(path, kLargestGrainSource).value_or("");
  };
  const std::string os_release = text_of("/etc/os-release");
  add_grains(grains, os_grains(os_release.empty() ? text_of("/usr/lib/os-release") : os_release));
  add_grains(grains, name_grains(system.nodename, text_of("/etc/hosts")));
  const std::string machine_id(trim(text_of("/etc/machine-id")));
  if (!machine_id.empty()) grains.set("machine_id", machine_id);
  return grains;
}

Value address_grains() {
  std::set<IpAddress> found;
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return Value::map();
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr) continue;
    std::optional<Endpoint> endpoint = Endpoint::from_sockaddr(entry->ifa_addr);
    if (!endpoint) continue;
    endpoint->address.scope = 0;
    found.insert(endpoint->address);
  }
  freeifaddrs(first);
  Value v4 = Value::list();
  Value v6 = Value::list();
  for (const IpAddress& address : found) {
    (address.family == Family::kV4 ? v4 : v6).push(address.to_string());
  }
  return Value::map({{"ipv4", v4}, {"ipv6", v6}});
}

}  // namespace holdfast::minion
