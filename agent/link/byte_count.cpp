#include "agent/link/byte_count.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <array>
#include <cstddef>

namespace holdfast::link {
namespace {

// The kernel's tcp_info, of which the C library declares only the beginning. What an older kernel
// lacks stays zero.
struct TcpCounters {
  uint8_t state;
  std::array<uint8_t, 4> unused_1;
  uint8_t options;
  std::array<uint8_t, 114> unused_2;
  uint64_t bytes_acknowledged;
  uint64_t bytes_received;
  uint32_t packets_sent;
  uint32_t packets_received;
  std::array<uint8_t, 56> unused_3;
  uint64_t bytes_sent;  // with those that were sent again; from Linux 4.19 on
};
static_assert(offsetof(TcpCounters, options) == offsetof(tcp_info, tcpi_options));
static_assert(offsetof(TcpCounters, bytes_sent) == 200);

}  // namespace

void ByteCount::count(Socket socket, bool closing, Total& total) {
  TcpCounters tcp{};
  socklen_t size = sizeof tcp;
  if (getsockopt(socket.fd, IPPROTO_TCP, TCP_INFO, &tcp, &size) != 0) return;
  const uint64_t headers = (socket.family == Family::kV4 ? 40 : 60) +
                           ((tcp.options & TCPI_OPT_TIMESTAMPS) != 0 ? 12 : 0);
  uint64_t sent = tcp.packets_sent;
  uint64_t received = tcp.packets_received;
  // The packets that end it come after the socket is gone.
  if (closing && (tcp.state == TCP_ESTABLISHED || tcp.state == TCP_CLOSE_WAIT)) {
    sent += tcp.state == TCP_ESTABLISHED ? 2 : 1;
    ++received;
  }
  total.sent += sent * headers + std::max(tcp.bytes_sent, tcp.bytes_acknowledged);
  total.received += received * headers + tcp.bytes_received;
}

void ByteCount::remove(int fd) {
  const auto found = std::ranges::find(open_, fd, &Socket::fd);
  if (found == open_.end()) return;
  count(*found, true, closed_);
  open_.erase(found);
}

ByteCount::Total ByteCount::total() const {
  Total total = closed_;
  for (const Socket socket : open_) count(socket, false, total);
  return total;
}

}  // namespace holdfast::link
