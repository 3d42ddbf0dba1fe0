// RSA as Salt uses it. Keys are immutable and cheap to copy.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

struct evp_pkey_st;

namespace holdfast::wire {

enum class Hash { kSha1, kSha224, kSha256 };

class PublicKey {
 public:
  [[nodiscard]] static Result<PublicKey> from_pem(std::string_view pem);
  [[nodiscard]] std::string pem() const;

  // OAEP
  [[nodiscard]] Result<std::string> encrypt(std::string_view message, Hash hash) const;
  // PKCS#1 v1.5
  [[nodiscard]] bool verify(std::string_view message, std::string_view signature, Hash hash) const;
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
  // Takes up to seconds.
  [[nodiscard]] static Result<PrivateKey> generate(unsigned bits);
  [[nodiscard]] static Result<PrivateKey> from_pem(std::string_view pem);
  // PKCS#1, unencrypted, as in Salt's minion.pem.
  [[nodiscard]] std::string pem() const;
  [[nodiscard]] PublicKey public_key() const { return PublicKey(key_); }

  [[nodiscard]] std::optional<std::string> decrypt(std::string_view ciphertext, Hash hash) const;
  [[nodiscard]] Result<std::string> sign(std::string_view message, Hash hash) const;
  [[nodiscard]] Result<std::string> sign_x931(std::string_view message) const;

 private:
  explicit PrivateKey(std::shared_ptr<evp_pkey_st> key) : key_(std::move(key)) {}

  std::shared_ptr<evp_pkey_st> key_;
};

// OpenSSL's words for its last failure; empties its queue of errors.
[[nodiscard]] std::string take_openssl_error();

}  // namespace holdfast::wire
