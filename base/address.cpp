#include "base/address.h"

#include <arpa/inet.h>
#include <net/if.h>

#include <algorithm>
#include <cstring>

namespace holdfast {
namespace {

constexpr size_t kLongestHostName = 254;  // 253 and a final dot

bool is_host_name(std::string_view host) {
  const auto allowed = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' ||
           c == '_' || c == '.';
  };
  return !host.empty() && host.size() <= kLongestHostName && host.front() != '.' &&
         host.find("..") == std::string_view::npos &&
         std::all_of(host.begin(), host.end(), allowed);
}

}  // namespace

std::optional<IpAddress> IpAddress::parse(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return std::nullopt;
  const size_t percent = text.find('%');
  const std::string literal(text.substr(0, percent));
  IpAddress address;
  if (percent == std::string_view::npos &&
      inet_pton(AF_INET, literal.c_str(), address.bytes.data()) == 1) {
    return address;
  }
  address.family = Family::kV6;
  if (inet_pton(AF_INET6, literal.c_str(), address.bytes.data()) != 1) return std::nullopt;
  if (percent != std::string_view::npos) {
    const std::string zone(text.substr(percent + 1));
    const auto index = parse_integer(zone);
    if (index && (*index < 0 || *index > UINT32_MAX)) return std::nullopt;
    address.scope = index ? static_cast<uint32_t>(*index) : if_nametoindex(zone.c_str());
    if (address.scope == 0) return std::nullopt;
  }
  return address;
}

std::string IpAddress::to_string() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(family == Family::kV4 ? AF_INET : AF_INET6, bytes.data(), text.data(), text.size());
  return scope == 0 ? std::string(text.data()) : cat(text.data(), '%', scope);
}

std::optional<Endpoint> Endpoint::from_sockaddr(const sockaddr* socket_address) {
  Endpoint endpoint;
  if (socket_address != nullptr && socket_address->sa_family == AF_INET) {
    sockaddr_in v4{};
    std::memcpy(&v4, socket_address, sizeof v4);
    std::memcpy(endpoint.address.bytes.data(), &v4.sin_addr, sizeof v4.sin_addr);
    endpoint.port = ntohs(v4.sin_port);
    return endpoint;
  }
  if (socket_address != nullptr && socket_address->sa_family == AF_INET6) {
    sockaddr_in6 v6{};
    std::memcpy(&v6, socket_address, sizeof v6);
    std::memcpy(endpoint.address.bytes.data(), &v6.sin6_addr, sizeof v6.sin6_addr);
    endpoint.address.family = Family::kV6;
    endpoint.address.scope = v6.sin6_scope_id;
    endpoint.port = ntohs(v6.sin6_port);
    return endpoint;
  }
  return std::nullopt;
}

sockaddr_storage Endpoint::to_sockaddr() const {
  sockaddr_storage storage{};
  if (address.family == Family::kV4) {
    sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
    std::memcpy(&v4.sin_addr, address.bytes.data(), sizeof v4.sin_addr);
    std::memcpy(&storage, &v4, sizeof v4);
  } else {
    sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
    std::memcpy(&v6.sin6_addr, address.bytes.data(), sizeof v6.sin6_addr);
    v6.sin6_scope_id = address.scope;
    std::memcpy(&storage, &v6, sizeof v6);
  }
  return storage;
}

std::string Endpoint::to_string() const {
  return address.family == Family::kV4 ? cat(address.to_string(), ':', port)
                                       : cat('[', address.to_string(), "]:", port);
}

Result<HostPort> HostPort::parse(std::string_view text) {
  text = trim(text);
  if (IpAddress::parse(text)) return HostPort{std::string(text)};

  std::string_view host = text.substr(0, text.find(':'));
  std::string_view rest = text.substr(host.size());
  if (text.starts_with('[')) {
    const size_t close = text.find(']');
    host = text.substr(1, close - 1);
    if (close == std::string_view::npos || !IpAddress::parse(host)) {
      return fail("'", printable(text), "' has no IP address between square brackets");
    }
    rest = text.substr(close + 1);
  } else if (!is_host_name(host)) {
    return fail("'", printable(text), "' is neither a host name nor an IP address");
  }
  if (rest.empty()) return HostPort{std::string(host)};

  const auto port = rest.starts_with(':') ? parse_integer(rest.substr(1)) : std::nullopt;
  if (!port || *port < 1 || *port > UINT16_MAX) {
    return fail("'", printable(text), "' does not end in a port from 1 to 65535");
  }
  return HostPort{std::string(host), static_cast<uint16_t>(*port)};
}

}  // namespace holdfast
