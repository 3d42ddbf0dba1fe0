// The minion's side of the key exchange in a sign-in, with which Salt 3008 can replace OAEP. Each
// side signs a one-time offer with its long-term key, and the master's keys come under the secret
// that the two offers give.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "agent/wire/keys.h"
#include "base/value.h"

namespace holdfast::wire {

class KeyExchange {
 public:
  // As the texts that SealKey parses.
  struct Keys {
    std::string shared;
    std::string session;
  };

  // Fails with the code ENOTSUP if this OpenSSL cannot.
  [[nodiscard]] static Result<KeyExchange> begin(Encryption encryption, std::string_view minion_id,
                                                 std::string_view nonce);

  // Adds the signed offer to the load of a sign-in.
  [[nodiscard]] Result<> offer(Value& load, const PrivateKey& key, Signing signing) const;
  // From the load of the master's acceptance.
  [[nodiscard]] Result<Keys> finish(const Value& load, const PublicKey& master_key, Signing signing,
                                    std::string_view minion_pem) const;

 private:
  KeyExchange() = default;
  [[nodiscard]] std::optional<std::string> secret_from(std::string_view answer) const;

  Encryption encryption_;
  std::string context_;  // the id and the nonce, to which every step is bound
  std::shared_ptr<evp_pkey_st> x25519_;
  std::shared_ptr<evp_pkey_st> ml_kem_;
  std::string offer_;
};

}  // namespace holdfast::wire
