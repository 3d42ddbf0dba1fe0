// From 3008.6 on, a master unpacks no string of over 50 MiB, which a sealed request is, and no
// list or map of over a million items. Earlier ones do, and no master says which it is.
#pragma once

#include "agent/wire/msgpack.h"

namespace holdfast::wire {

inline constexpr size_t kStrictMasterItems = 1'000'000;
// With room for what sealing adds: the token and the signature take up to 5 KiB each.
inline constexpr size_t kStrictMasterBytes = (size_t{50} << 20U) - (size_t{16} << 10U);

[[nodiscard]] inline bool fits_every_master(const Shape& request) {
  return request.bytes <= kStrictMasterBytes && request.most_items <= kStrictMasterItems;
}

}  // namespace holdfast::wire
