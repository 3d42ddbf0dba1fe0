#include "agent/link/socket.h"

#include <ifaddrs.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

namespace holdfast::link {
namespace {

void set_option(int fd, int level, int name, int value) {
  setsockopt(fd, level, name, &value, sizeof value);
}

// Looked up for each socket: the interface may appear late, or be renumbered.
std::optional<IpAddress> address_of_interface(const std::string& name, Family family) {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return std::nullopt;
  std::optional<IpAddress> found;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const auto local = Endpoint::from_sockaddr(entry->ifa_addr);
    if (!local || local->address.family != family || name != entry->ifa_name) continue;
    if (!found || (found->scope != 0 && local->address.scope == 0)) found = local->address;
  }
  freeifaddrs(first);
  return found;
}

Result<> bind_source(int fd, const SocketOptions& options, Family family) {
  const std::string_view family_name = family == Family::kV4 ? "IPv4" : "IPv6";
  std::optional<IpAddress> source = options.source_address;
  if (!options.source_interface.empty()) {
    source = address_of_interface(options.source_interface, family);
    if (!source)
      return fail("interface ", options.source_interface, " has no ", family_name, " address");
  }
  if (!source) return {};
  if (source->family != family) return fail("source_address is no ", family_name, " address");
  set_option(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
  const sockaddr_storage local = Endpoint{*source}.to_sockaddr();
  if (bind(fd, reinterpret_cast<const sockaddr*>(&local), sizeof local) != 0) {
    return fail_errno("cannot send from ", source->to_string());
  }
  return {};
}

}  // namespace

tl::expected<UniqueFd, Fault> open_socket(const SocketOptions& options, Family family) {
  UniqueFd fd(socket(family == Family::kV4 ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!fd) {
    return tl::unexpected(Fault{Reason::kUnreachable, system_error(errno, "no socket").message});
  }
  if (const auto bound = bind_source(fd.get(), options, family); !bound) {
    return tl::unexpected(Fault{Reason::kNoSourceAddress, bound.error().message});
  }
  set_option(fd.get(), IPPROTO_TCP, TCP_NODELAY, 1);
  // A lost probe is resent at a steady pace, so that a few losses in a row do not look like death.
  set_option(fd.get(), IPPROTO_TCP, TCP_THIN_LINEAR_TIMEOUTS, 1);
  if (const Keepalive& keepalive = options.keepalive; keepalive.on) {
    set_option(fd.get(), SOL_SOCKET, SO_KEEPALIVE, 1);
    for (const auto& [name, value] : {std::pair{TCP_KEEPIDLE, keepalive.idle_seconds},
                                      std::pair{TCP_KEEPINTVL, keepalive.interval_seconds},
                                      std::pair{TCP_KEEPCNT, keepalive.count}}) {
      if (value > 0) set_option(fd.get(), IPPROTO_TCP, name, value);
    }
  }
  return fd;
}

Fault connect_fault(const Error& error, const Endpoint& peer) {
  const std::string where = peer.to_string();
  if (error.code == ECONNREFUSED) {
    return {Reason::kRefused, cat(where, " refused the connection; is salt-master running?")};
  }
  if (error.code == ETIMEDOUT) {
    return {Reason::kConnectTimeout,
            cat(where, " does not answer; is the host down, or a firewall in the way?")};
  }
  return {Reason::kUnreachable, cat("cannot reach ", where, ": ", error.message)};
}

void limit_receive_window(int fd, size_t bytes) {
  set_option(fd, IPPROTO_TCP, TCP_WINDOW_CLAMP, static_cast<int>(bytes));
}

void limit_send_buffer(int fd, size_t bytes) {
  // The kernel doubles it, and counts its own records against that.
  const int size = static_cast<int>(bytes / 3 * 2);
  if (setsockopt(fd, SOL_SOCKET, SO_SNDBUFFORCE, &size, sizeof size) != 0) {
    set_option(fd, SOL_SOCKET, SO_SNDBUF, size);
  }
}

Endpoint source_of(int fd) {
  sockaddr_storage local{};
  socklen_t size = sizeof local;
  getsockname(fd, reinterpret_cast<sockaddr*>(&local), &size);
  return Endpoint::from_sockaddr(reinterpret_cast<sockaddr*>(&local)).value_or(Endpoint{});
}

void wake_only_for(int fd, size_t bytes) {
  set_option(fd, SOL_SOCKET, SO_RCVLOWAT, static_cast<int>(bytes));
}

size_t unacknowledged_bytes(int fd) {
  int bytes = 0;
  return ioctl(fd, SIOCOUTQ, &bytes) == 0 ? static_cast<size_t>(bytes) : 0;
}

bool is_retransmitting(int fd) {
  tcp_info info{};
  socklen_t size = sizeof info;
  return getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 && info.tcpi_retransmits > 0;
}

Duration round_trip_of(int fd) {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return 0s;
  return std::chrono::round<Duration>(std::chrono::microseconds(info.tcpi_rtt));
}

}  // namespace holdfast::link
