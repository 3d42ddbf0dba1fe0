#pragma once

#include <sys/socket.h>

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace holdfast {

enum class Family : uint8_t { kV4, kV6 };

struct IpAddress {
  Family family = Family::kV4;
  std::array<uint8_t, 16> bytes{};  // in network order; IPv4 fills the first four
  uint32_t scope = 0;               // the interface of a link-local IPv6 address

  // "192.0.2.1", "2001:db8::1" or "fe80::1%eth0", without brackets.
  [[nodiscard]] static std::optional<IpAddress> parse(std::string_view text);
  [[nodiscard]] std::string to_string() const;

  bool operator==(const IpAddress&) const = default;
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the comparison that it generates.
  auto operator<=>(const IpAddress&) const = default;
};

struct Endpoint {
  IpAddress address;
  uint16_t port = 0;

  [[nodiscard]] static std::optional<Endpoint> from_sockaddr(const sockaddr* socket_address);
  [[nodiscard]] sockaddr_storage to_sockaddr() const;
  // "192.0.2.1:4506" or "[2001:db8::1]:4506"
  [[nodiscard]] std::string to_string() const;

  bool operator==(const Endpoint&) const = default;
};

struct HostPort {
  std::string host;  // a name or a literal, without brackets
  std::optional<uint16_t> port;

  // "name", "name:4506", "192.0.2.1:4506", "::1", "[::1]" or "[::1]:4506"
  [[nodiscard]] static Result<HostPort> parse(std::string_view text);
};

}  // namespace holdfast
