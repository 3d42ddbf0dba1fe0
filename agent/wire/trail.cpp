#include "agent/wire/trail.h"

#include "agent/wire/crypto.h"
#include "base/text.h"

namespace holdfast::wire {

uint64_t next_mark(std::string_view secret, uint64_t count) {
  for (uint64_t stretch = count / kTrailStride;; ++stretch) {
    const auto pick = static_cast<uint8_t>(sha256(cat(secret, stretch)).front());
    const uint64_t mark = stretch * kTrailStride + pick % kTrailStride;
    if (mark >= count) return mark;
  }
}

}  // namespace holdfast::wire
