#include "agent/wire/algorithms.h"

#include <array>
#include <utility>

#include "base/result.h"

namespace holdfast::wire {
namespace {

template <typename T>
using Named = std::pair<std::string_view, T>;

constexpr auto kSignings = std::to_array<Named<Signing>>({
    {"PKCS1v15-SHA1", Hash::kSha1},
    {"PKCS1v15-SHA224", Hash::kSha224},
    {"PKCS1v15-SHA256", Hash::kSha256},
    {"PKCS1v15-SHA384", Hash::kSha384},
    {"PKCS1v15-SHA512", Hash::kSha512},
    {"PSS-SHA256", {Hash::kSha256, KeyType::kRsa, true}},
    {"PSS-SHA384", {Hash::kSha384, KeyType::kRsa, true}},
    {"PSS-SHA512", {Hash::kSha512, KeyType::kRsa, true}},
    {"Ed25519-NONE", {Hash::kNone, KeyType::kEd25519}},
    {"MLDSA44-NONE", {Hash::kNone, KeyType::kMlDsa44}},
    {"MLDSA65-NONE", {Hash::kNone, KeyType::kMlDsa65}},
    {"MLDSA87-NONE", {Hash::kNone, KeyType::kMlDsa87}},
});

constexpr auto kEncryptions = std::to_array<Named<Encryption>>({
    {"OAEP-SHA1", {Hash::kSha1}},
    {"OAEP-SHA224", {Hash::kSha224}},
    {"OAEP-SHA256", {Hash::kSha256}},
    {"OAEP-SHA384", {Hash::kSha384}},
    {"OAEP-SHA512", {Hash::kSha512}},
    {"X25519-HKDF-SHA256", {Hash::kSha256, true}},
    {"X25519-MLKEM768-HKDF-SHA256", {Hash::kSha256, true, 768}},
    {"MLKEM768-HKDF-SHA256", {Hash::kSha256, false, 768}},
    {"MLKEM1024-HKDF-SHA384", {Hash::kSha384, false, 1024}},
});

constexpr auto kCiphers = std::to_array<Named<Cipher>>({
    {"aes-192-cbc-hmac-sha256", Cipher::kAes192Cbc},
    {"aes-256-gcm-sha384", Cipher::kAes256Gcm},
});

template <typename T, size_t N>
std::optional<T> find_named(const std::array<Named<T>, N>& table, std::string_view wanted) {
  for (const auto& [name, algorithm] : table) {
    if (name == wanted) return algorithm;
  }
  return std::nullopt;
}

template <typename T, size_t N>
std::string find_name(const std::array<Named<T>, N>& table, T wanted) {
  for (const auto& [name, algorithm] : table) {
    if (algorithm == wanted) return std::string(name);
  }
  broken_invariant("every algorithm in use has a name", __FILE_NAME__, __LINE__);
}

}  // namespace

std::optional<Signing> signing_named(std::string_view name) { return find_named(kSignings, name); }
std::optional<Cipher> cipher_named(std::string_view name) { return find_named(kCiphers, name); }
std::optional<Encryption> encryption_named(std::string_view name) {
  return find_named(kEncryptions, name);
}

std::string salt_name(Signing signing) { return find_name(kSignings, signing); }
std::string salt_name(Encryption encryption) { return find_name(kEncryptions, encryption); }
std::string salt_name(Cipher cipher) { return find_name(kCiphers, cipher); }

std::string salt_name(KeyType type) {
  constexpr std::array kNames{"rsa", "ed25519", "mldsa44", "mldsa65", "mldsa87"};
  return kNames.at(static_cast<size_t>(type));
}

const char* openssl_name(Hash hash) {
  constexpr std::array<const char*, 6> kNames{nullptr,  "SHA1",   "SHA224",
                                              "SHA256", "SHA384", "SHA512"};
  return kNames.at(static_cast<size_t>(hash));
}

const char* openssl_name(KeyType type) {
  constexpr std::array kNames{"RSA", "ED25519", "ML-DSA-44", "ML-DSA-65", "ML-DSA-87"};
  return kNames.at(static_cast<size_t>(type));
}

}  // namespace holdfast::wire
