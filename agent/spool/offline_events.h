// Events that were sent while no daemon ran: a sealed file each, which the next daemon takes in.
// All of this blocks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "agent/spool/types.h"
#include "base/result.h"

namespace holdfast::spool::offline_events {

inline constexpr std::size_t kMaxEvents = 10'000;
inline constexpr std::size_t kMaxTagBytes = 1024;
// What a master lets onto its bus by default.
inline constexpr std::size_t kMaxDataBytes = std::size_t{1} << 20;

struct StoredEvent {
  std::string path;
  Event event;
  std::int64_t unix_seconds = 0;  // When it was written.
};

// Whether an operator's event is one that we send.
[[nodiscard]] Result<> check(const Event& event);

// Synced before it returns. `directory` is the spool's; the event must have its uid.
[[nodiscard]] Result<> post(const std::string& directory, const Event& event);

// The oldest, up to `limit`. A damaged file is logged and renamed; one of a newer
// format is left as it is.
[[nodiscard]] std::vector<StoredEvent> read(const std::string& directory, std::size_t limit);

}  // namespace holdfast::spool::offline_events
