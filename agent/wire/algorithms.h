// The algorithms that Salt can be set to use, and their names in its config and on the wire.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace holdfast::wire {

enum class KeyType { kRsa, kEd25519, kMlDsa44, kMlDsa65, kMlDsa87 };
enum class Hash { kNone, kSha1, kSha224, kSha256, kSha384, kSha512 };
enum class Cipher { kAes192Cbc, kAes256Gcm };

struct Signing {
  // RSA with PKCS#1 v1.5, unless more is said.
  constexpr Signing(Hash digest, KeyType type = KeyType::kRsa, bool with_pss = false)
      : hash(digest), key_type(type), pss(with_pss) {}
  bool operator==(const Signing&) const = default;

  Hash hash;
  KeyType key_type;
  bool pss;
};

// How a sign-in brings the master's keys: encrypted to the minion's RSA key with OAEP, or under a
// key that both sides agree on by X25519, ML-KEM or both.
struct Encryption {
  Hash hash = Hash::kSha1;
  bool x25519 = false;
  int ml_kem = 0;  // 768 or 1024

  [[nodiscard]] bool exchanges_keys() const { return x25519 || ml_kem != 0; }
  bool operator==(const Encryption&) const = default;
};

struct Algorithms {
  Encryption encryption;
  Signing signing = Hash::kSha1;
  Cipher cipher = Cipher::kAes192Cbc;

  bool operator==(const Algorithms&) const = default;
};

// Nothing for a name that Salt does not have.
[[nodiscard]] std::optional<Signing> signing_named(std::string_view name);
[[nodiscard]] std::optional<Encryption> encryption_named(std::string_view name);
[[nodiscard]] std::optional<Cipher> cipher_named(std::string_view name);

// "PKCS1v15-SHA1", "OAEP-SHA1", "aes-256-gcm-sha384", "ed25519"
[[nodiscard]] std::string salt_name(Signing signing);
[[nodiscard]] std::string salt_name(Encryption encryption);
[[nodiscard]] std::string salt_name(Cipher cipher);
[[nodiscard]] std::string salt_name(KeyType type);

// Null for Hash::kNone.
[[nodiscard]] const char* openssl_name(Hash hash);
[[nodiscard]] const char* openssl_name(KeyType type);

}  // namespace holdfast::wire
