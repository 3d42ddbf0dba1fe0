// TCP sockets towards a master, and what the kernel knows of them.
#pragma once

#include "agent/link/options.h"
#include "base/file.h"
#include "base/reason.h"

namespace holdfast::link {

// Bound to the configured source and tuned, but not connected. It never uses another source.
[[nodiscard]] tl::expected<UniqueFd, Fault> open_socket(const SocketOptions& options,
                                                        Family family);

[[nodiscard]] Fault connect_fault(const Error& error, const Endpoint& peer);

// The socket is not readable until it holds that many bytes, or has ended.
void wake_only_for(int fd, size_t bytes);

// Written to the kernel and not yet acknowledged by the peer.
[[nodiscard]] size_t unacknowledged_bytes(int fd);
// The kernel is resending, as against waiting for a peer that has stopped reading.
[[nodiscard]] bool is_retransmitting(int fd);
// As the kernel has measured it; zero if it has not.
[[nodiscard]] Duration round_trip_of(int fd);
// The peer may have no more than this under way.
void limit_receive_window(int fd, size_t bytes);
// And we about this much.
void limit_send_buffer(int fd, size_t bytes);
// Our end of a connection.
[[nodiscard]] Endpoint source_of(int fd);

}  // namespace holdfast::link
