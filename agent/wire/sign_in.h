// One sign-in, by version 3 of Salt's protocol: the request, and every check of the reply.
#pragma once

#include <optional>
#include <string>

#include "agent/wire/key_exchange.h"
#include "agent/wire/keys.h"
#include "agent/wire/seal.h"
#include "base/reason.h"
#include "base/value.h"

namespace holdfast::wire {

inline constexpr int kProtocolVersion = 3;

struct Identity {
  // `public_pem` is the text that the master knows the key by; it is derived if empty.
  [[nodiscard]] static Result<Identity> make(std::string id, const PrivateKey& key,
                                             std::string_view public_pem, Algorithms algorithms);

  std::string id;
  PrivateKey key;
  std::string public_pem;
  std::string token;  // Salt's `tok`, which proves the key in every request
  Algorithms algorithms;
};

// Which master keys are believed.
struct Trust {
  std::optional<PublicKey> pinned;
  std::string pinned_path;  // for messages
  // With verify_master_pubkey_sign: a key that this one has signed may replace the pinned one.
  std::optional<PublicKey> signer;
  bool always_verify_signature = false;
  std::string fingerprint;  // master_finger
  std::string fingerprint_hash = "sha256";
  bool open_mode = false;
  // A key that has this one is believed too, and may replace the pinned one.
  std::string next_fingerprint;

  [[nodiscard]] bool is_next(std::string_view pem) const;
};

struct Credentials {
  PublicKey master_key;
  std::string master_pem;
  SealKey shared;   // the same for all minions; opens publishes
  SealKey session;  // this minion's; seals requests and opens replies
  uint16_t publish_port = 0;
};

// As `salt-key -F` prints it: the digest of the PEM's body, as "ab:cd:...".
[[nodiscard]] std::string fingerprint(std::string_view pem, std::string_view hash);

// Early releases of Salt 3008 print the digest of the whole PEM instead. This gives both, for a
// person to compare.
[[nodiscard]] std::string fingerprints_in_words(std::string_view pem, std::string_view hash);

// Whether the key has that fingerprint, in either form.
[[nodiscard]] bool has_fingerprint(std::string_view pem, std::string_view fingerprint,
                                   std::string_view hash);

class SignIn {
 public:
  // `autosign_grains` is a map, or nil.
  SignIn(Identity identity, const std::optional<PublicKey>& pinned, Value autosign_grains = {});

  [[nodiscard]] const Value& request() const { return request_; }
  [[nodiscard]] tl::expected<Credentials, Fault> check(const Value& reply,
                                                       const Trust& trust) const;

 private:
  [[nodiscard]] tl::expected<Credentials, Fault> check_acceptance(const Value& reply,
                                                                  const Value& load,
                                                                  const Trust& trust) const;
  [[nodiscard]] tl::expected<KeyExchange::Keys, Fault> receive_keys(const Value& load,
                                                                    const PublicKey& key) const;
  [[nodiscard]] Fault explain_refusal(const Value& reply, const Value& load,
                                      const Trust& trust) const;

  Identity identity_;
  std::string nonce_;
  std::string challenge_;
  std::optional<PublicKey> challenged_;  // the key that the challenge was encrypted to
  std::optional<KeyExchange> exchange_;
  Result<> offered_;
  Value request_;
};

}  // namespace holdfast::wire
