// Salt's sealed messages: IV, AES-192-CBC of "pickle::" and the content, HMAC-SHA256 of both.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"

namespace holdfast::wire {

// Lives in guarded memory that is left out of swap and core dumps. Cheap to copy.
class SealKey {
 public:
  // From the 76 base64 characters that a master sends.
  [[nodiscard]] static std::optional<SealKey> parse(std::string_view text);

  // A reply holds its request's nonce before the MessagePack; nothing else has one.
  [[nodiscard]] std::string seal(const Value& content, std::string_view nonce = {}) const;
  // The MessagePack inside; nothing if this key did not seal it, or not with this nonce.
  [[nodiscard]] std::optional<std::string> open(std::string_view sealed,
                                                std::string_view nonce = {}) const;
  // Tells keys apart without revealing them.
  [[nodiscard]] const std::string& id() const { return id_; }

 private:
  SealKey() = default;
  [[nodiscard]] std::string tag_of(std::string_view bytes) const;

  std::shared_ptr<unsigned char> secret_;
  std::string id_;
};

}  // namespace holdfast::wire
