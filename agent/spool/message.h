// The loads that go to a master, how they are packed for the store, and their signature.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "agent/api/masters.h"
#include "agent/spool/records.h"
#include "base/result.h"
#include "base/value.h"

namespace holdfast::spool {

struct Message {
  Envelope envelope;
  std::string digest;  // SHA-256 of the part of the load that is signed.
  Value load;
};

[[nodiscard]] Moment moment_now();

// The `_minion_event` load. It takes the event's data and fields.
[[nodiscard]] Value take_event_load(Event& event);
[[nodiscard]] std::string subject_of(Kind kind, const Value& load);
[[nodiscard]] std::string digest_of(Kind kind, const Value& load);

// A body is the digest, then the load as MessagePack.
[[nodiscard]] std::string pack_body(Kind kind, const Value& load);
[[nodiscard]] std::optional<Message> unpack_body(const Envelope& envelope, std::string_view body);
// For what we packed ourselves, which is past the limits that guard against peers.
[[nodiscard]] Result<Value> unpack_stored(std::string_view bytes);

// Adds the `holdfast` field to the load. Signing as a message leaves, and not as it is stored,
// keeps it valid when the minion's key changes in between; the signature is the same each time.
[[nodiscard]] Result<> sign_message(api::Masters& masters, std::string_view minion_id,
                                    Message& message);

// Whether a master's reply to a return or an event says that it was handled.
[[nodiscard]] bool is_confirmation(std::string_view reply);

}  // namespace holdfast::spool
