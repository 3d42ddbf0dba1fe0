// The long-term keys of masters and minions. They are immutable and cheap to copy. Reading or
// making one of a type that this OpenSSL lacks fails with the code ENOTSUP.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "agent/wire/algorithms.h"
#include "base/result.h"

struct evp_pkey_st;

namespace holdfast::wire {

class PublicKey {
 public:
  [[nodiscard]] static Result<PublicKey> from_pem(std::string_view pem);
  [[nodiscard]] std::string pem() const;
  [[nodiscard]] KeyType type() const;

  // OAEP
  [[nodiscard]] Result<std::string> encrypt(std::string_view message, Hash hash) const;
  [[nodiscard]] bool verify(std::string_view message, std::string_view signature,
                            Signing signing) const;
  // False if it is for another type of key, or OpenSSL refuses it.
  [[nodiscard]] bool can_verify(Signing signing) const;
  // The message inside an X9.31 signature, which Salt makes with no digest.
  [[nodiscard]] std::optional<std::string> recover_x931(std::string_view signature) const;

  bool operator==(const PublicKey& other) const;

 private:
  friend class PrivateKey;
  explicit PublicKey(std::shared_ptr<evp_pkey_st> key) : key_(std::move(key)) {}

  std::shared_ptr<evp_pkey_st> key_;
};

class PrivateKey {
 public:
  // `bits` is for RSA alone, which takes up to seconds.
  [[nodiscard]] static Result<PrivateKey> generate(unsigned bits, KeyType type = KeyType::kRsa);
  [[nodiscard]] static Result<PrivateKey> from_pem(std::string_view pem);
  // Unencrypted, as in Salt's minion.pem: PKCS#1 for RSA, else PKCS#8.
  [[nodiscard]] std::string pem() const;
  [[nodiscard]] PublicKey public_key() const { return PublicKey(key_); }

  [[nodiscard]] std::optional<std::string> decrypt(std::string_view ciphertext, Hash hash) const;
  [[nodiscard]] Result<std::string> sign(std::string_view message, Signing signing) const;
  [[nodiscard]] Result<std::string> sign_x931(std::string_view message) const;

 private:
  explicit PrivateKey(std::shared_ptr<evp_pkey_st> key) : key_(std::move(key)) {}

  std::shared_ptr<evp_pkey_st> key_;
};

// OpenSSL's words for its last failure; empties its queue of errors.
[[nodiscard]] std::string take_openssl_error();

}  // namespace holdfast::wire
