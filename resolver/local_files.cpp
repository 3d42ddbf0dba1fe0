#include "resolver/local_files.h"

#include <strings.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/clock.h"
#include "base/file.h"

namespace holdfast::resolver {
namespace {

constexpr const char* kHostsPath = "/etc/hosts";
constexpr size_t kMaxHostsBytes = size_t{64} << 20U;
constexpr size_t kMaxSettingsBytes = size_t{1} << 20U;

std::vector<std::string_view> words_of(std::string_view line, std::string_view separators) {
  auto words = split(line.substr(0, line.find('#')), separators);
  std::erase(words, "");
  return words;
}

bool same_name(std::string_view one, std::string_view other) {
  if (one.ends_with('.')) one.remove_suffix(1);
  if (other.ends_with('.')) other.remove_suffix(1);
  return one.size() == other.size() && strncasecmp(one.data(), other.data(), one.size()) == 0;
}

// Such as fe80::1%eth0, which routers advertise. c-ares 1.18 passes over it.
bool has_scoped_name_server(std::string_view resolv_conf) {
  return std::ranges::any_of(split(resolv_conf, "\n"), [](std::string_view line) {
    const auto words = words_of(line, " \t\r");
    return words.size() > 1 && words[0] == "nameserver" &&
           words[1].find('%') != std::string_view::npos;
  });
}

}  // namespace

NameServices parse_name_services(std::string_view nsswitch) {
  for (const std::string_view line : split(nsswitch, "\n")) {
    const auto words = words_of(line, " \t\r:");
    if (words.empty() || words[0] != "hosts") continue;
    const auto files = std::ranges::find(words, "files");
    const bool dns_first = std::ranges::find(words, "dns") < files && files != words.end();
    const bool others = std::any_of(words.begin() + 1, words.end(), [](std::string_view word) {
      const bool action = word.find_first_of("[=]") != std::string_view::npos;
      return !action && word != "files" && word != "dns";
    });
    return {.hosts_file_first = !dns_first, .needs_c_library = dns_first || others};
  }
  return {};
}

NameServices read_name_services() {
  NameServices services =
      parse_name_services(read_file("/etc/nsswitch.conf", kMaxSettingsBytes).value_or(""));
  services.needs_c_library |=
      has_scoped_name_server(read_file("/etc/resolv.conf", kMaxSettingsBytes).value_or(""));
  return services;
}

std::vector<IpAddress> find_in_hosts(std::string_view hosts, std::string_view name) {
  std::vector<IpAddress> found;
  for (const std::string_view line : split(hosts, "\n")) {
    const auto words = words_of(line, " \t\r");
    const auto matches = [name](std::string_view word) { return same_name(word, name); };
    if (words.empty() || std::none_of(words.begin() + 1, words.end(), matches)) continue;
    if (const auto address = IpAddress::parse(words[0])) found.push_back(*address);
  }
  return found;
}

std::vector<IpAddress> HostsFile::addresses() {
  struct stat status {};
  if (stat(kHostsPath, &status) != 0) return {};
  const Stamp stamp(status.st_dev, status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  if (stamp == read_at_) return addresses_;

  // A file that cannot be read (no descriptor is left, say) has not dropped the name.
  const auto text = read_file(kHostsPath, kMaxHostsBytes);
  if (!text) return addresses_;
  addresses_ = find_in_hosts(*text, name_);
  // Time stamps are coarse: a file that has just changed can change again under the same one.
  const bool settled = std::abs(to_unix_seconds(wall_now()) - status.st_ctim.tv_sec) > 2;
  read_at_ = settled ? std::optional(stamp) : std::nullopt;
  return addresses_;
}

}  // namespace holdfast::resolver
