// /etc/hosts and /etc/nsswitch.conf. c-ares reads both, but does not say where an answer came from,
// and its releases differ: 1.18 scans the file for every question, and 1.34 misses a replacement
// with an old time stamp and merges the lines that share an address.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/address.h"

namespace holdfast::resolver {

struct NameServices {
  bool hosts_file_first = true;
  // A source that only the C library can ask: mDNS, LDAP, the hosts file after DNS, or a name
  // server at a link-local address.
  bool needs_c_library = false;

  bool operator==(const NameServices&) const = default;
};

[[nodiscard]] NameServices parse_name_services(std::string_view nsswitch);
[[nodiscard]] NameServices read_name_services();

// The addresses of all lines that have the name, in their order.
[[nodiscard]] std::vector<IpAddress> find_in_hosts(std::string_view hosts, std::string_view name);

// What /etc/hosts says of one name. Some are megabytes long, so it is read only when it changed.
class HostsFile {
 public:
  explicit HostsFile(std::string name) : name_(std::move(name)) {}

  [[nodiscard]] std::vector<IpAddress> addresses();

 private:
  using Stamp = std::tuple<uint64_t, uint64_t, int64_t, int64_t>;

  std::string name_;
  std::optional<Stamp> read_at_;
  std::vector<IpAddress> addresses_;
};

}  // namespace holdfast::resolver
