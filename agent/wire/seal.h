// Salt's sealed messages, which hold "pickle::" and the content. Either an IV, AES-192-CBC, and
// HMAC-SHA256 of both; or an IV, AES-256-GCM and its tag.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "agent/wire/algorithms.h"
#include "base/pieces.h"
#include "base/value.h"

namespace holdfast::wire {

// Lives in guarded memory that is left out of swap and core dumps. Cheap to copy.
class SealKey {
 public:
  // From the base64 that a master sends, whose length tells the cipher.
  [[nodiscard]] static std::optional<SealKey> parse(std::string_view text);

  // A reply holds its request's nonce before the MessagePack; nothing else has one.
  [[nodiscard]] std::string seal(const Value& content, std::string_view nonce = {}) const {
    return seal_lazily(content, nonce).take_all();
  }
  // Not to be copied.
  [[nodiscard]] Source seal_lazily(const Value& content, std::string_view nonce = {}) const;
  // The MessagePack inside; nothing if this key did not seal it, or not with this nonce.
  [[nodiscard]] std::optional<std::string> open(std::string sealed,
                                                std::string_view nonce = {}) const {
    return open_in_place(sealed, nonce);
  }
  // `sealed` is used up if this key sealed it, and otherwise stays as it was.
  [[nodiscard]] std::optional<std::string> open_in_place(std::string& sealed,
                                                         std::string_view nonce = {}) const;
  // For what has no "pickle::". Only GCM has associated data.
  [[nodiscard]] std::optional<std::string> decrypt(std::string_view sealed,
                                                   std::string_view associated = {}) const;
  [[nodiscard]] Cipher cipher() const { return cipher_; }
  // Tells keys apart without revealing them.
  [[nodiscard]] const std::string& id() const { return id_; }

 private:
  SealKey() = default;
  [[nodiscard]] bool decrypt_cbc(std::string& bytes) const;
  [[nodiscard]] bool decrypt_in_place(std::string& bytes, std::string_view associated) const;

  Cipher cipher_ = Cipher::kAes192Cbc;
  std::shared_ptr<unsigned char> secret_;
  std::string id_;
};

}  // namespace holdfast::wire
