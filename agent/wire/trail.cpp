#include "agent/wire/trail.h"

#include <sodium.h>

#include <array>

#include "agent/wire/bytes.h"
#include "base/text.h"

namespace holdfast::wire {

uint64_t next_mark(std::string_view secret, uint64_t count) {
  for (uint64_t stretch = count / kTrailStride;; ++stretch) {
    // Not OpenSSL's, whose look-up of the algorithm would add to the cost of every probe.
    const std::string text = cat(secret, stretch);
    std::array<unsigned char, crypto_hash_sha256_BYTES> hash{};
    crypto_hash_sha256(hash.data(), as_bytes(text), text.size());
    const uint64_t mark = stretch * kTrailStride + hash.front() % kTrailStride;
    if (mark >= count) return mark;
  }
}

}  // namespace holdfast::wire
