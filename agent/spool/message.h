// How the loads that go to a master are packed for the store.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "agent/spool/records.h"
#include "base/pieces.h"
#include "base/result.h"
#include "base/value.h"

namespace holdfast::spool {

struct Message {
  Envelope envelope;
  std::string digest;  // SHA-256 of the part of the load that is signed.
  Value load;
};

[[nodiscard]] Moment moment_now();

[[nodiscard]] std::string subject_of(Kind kind, const Value& load);

// A body is the digest, then the load as MessagePack.
[[nodiscard]] Source pack_body(const Value& load);
[[nodiscard]] std::optional<Message> unpack_body(const Envelope& envelope, std::string body);
// For what we packed ourselves, which is past the limits that guard against peers.
[[nodiscard]] Result<Value> unpack_stored(std::string bytes);

}  // namespace holdfast::spool
