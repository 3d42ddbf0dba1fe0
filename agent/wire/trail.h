// The trail: how a master's kernel can tell whose a connection is, behind any NAT or TCP proxy.
//
// The kernel counts the bytes of each connection, and middleboxes leave that count alone. Each
// stretch of kStride bytes has one mark, which a secret picks. The minion pads whatever it writes
// on its subscription so that the count comes to rest on a mark, and tells the master's extension
// the secret. saltext/holdfast/fleet/trail.py is the other half.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace holdfast::wire {

inline constexpr uint64_t kTrailStride = 64;
inline constexpr size_t kTrailSecretBytes = 16;
// The first step is longer by up to this, so that connections of one age are far apart.
inline constexpr uint64_t kTrailHeadStart = 1024;

// The first mark at or after `count`.
[[nodiscard]] uint64_t next_mark(std::string_view secret, uint64_t count);

}  // namespace holdfast::wire
