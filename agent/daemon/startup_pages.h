#pragma once

#include "base/clock.h"

namespace holdfast {

inline constexpr Duration kStartupIsOver = std::chrono::seconds(15);

// Most of the portable program is read only while it starts: relocations, parsers, OpenSSL's
// tables. This unmaps its read-only pages. They stay in the kernel's cache until it needs the room,
// and those that are still in use come back from there.
void release_startup_pages();

}  // namespace holdfast
