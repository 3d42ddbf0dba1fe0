// What is exchanged after a sign-in: requests, their replies, and publishes.
#pragma once

#include <string>

#include "agent/wire/msgpack.h"
#include "agent/wire/sign_in.h"
#include "base/time.h"

namespace holdfast::wire {

struct SealedRequest {
  Source envelope;  // packed, and sealed as it is taken
  std::string nonce;
};

// Sets id, ts, tok, nonce and perhaps sig in `load`, replacing those of an earlier try.
[[nodiscard]] SealedRequest seal_request(Value& load, const Identity& identity,
                                         const SealKey& session, WallTime now, bool sign_returns);
[[nodiscard]] Value clear_request(Value load);
// Names this minion on TCP's publish connection.
[[nodiscard]] Value id_message(const Identity& identity, const SealKey& shared);

struct BadReply {
  bool retry = false;  // worth another try after a sign-in
  std::string detail;
  bool deferred = false;  // not acted on, and worth another try later
};

// The MessagePack inside a reply. For a pillar, which has a key of its own, that of the pillar.
[[nodiscard]] tl::expected<std::string, BadReply> open_reply(Value reply, std::string_view nonce,
                                                             const Identity& identity,
                                                             const SealKey& session,
                                                             const PublicKey& master_key);

struct BadPublish {
  Fault fault;
  bool lasting = false;  // it follows from a setting, so later publishes will fare no better
};

// Every minion holds the shared key, so only this proves that a publish is the master's.
[[nodiscard]] tl::expected<void, BadPublish> verify_publish(const Value& envelope,
                                                            const PublicKey& master_key,
                                                            bool allow_sha1);

}  // namespace holdfast::wire
