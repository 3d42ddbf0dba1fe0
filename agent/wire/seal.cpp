#include "agent/wire/seal.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <sodium.h>

#include <climits>
#include <span>

#include "agent/wire/bytes.h"
#include "agent/wire/crypto.h"
#include "agent/wire/msgpack.h"

namespace holdfast::wire {
namespace {

constexpr size_t kCipherKeyBytes = 24;
constexpr size_t kMacBytes = 32;  // of its key and of its tag
constexpr size_t kBlockBytes = 16;
constexpr size_t kGcmKeyBytes = 32;
constexpr size_t kGcmIvBytes = 12;
constexpr size_t kGcmTagBytes = 16;
constexpr std::string_view kSealPrefix = "pickle::";

// Whole blocks, in place, so that a large message is never held twice.
void run_cbc(const unsigned char* key, std::string_view iv, bool encrypt, unsigned char* data,
             size_t size) {
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> context(
      EVP_CIPHER_CTX_new(), &EVP_CIPHER_CTX_free);
  int written = 0;
  HOLDFAST_CHECK(context && size <= INT_MAX &&
                 EVP_CipherInit_ex(context.get(), EVP_aes_192_cbc(), nullptr, key, as_bytes(iv),
                                   encrypt ? 1 : 0) == 1 &&
                 EVP_CIPHER_CTX_set_padding(context.get(), 0) == 1 &&
                 EVP_CipherUpdate(context.get(), data, &written, data, static_cast<int>(size)) ==
                     1);
}

// In place too. Encrypting fills the tag; decrypting says whether it was right.
bool run_gcm(const unsigned char* key, std::string_view iv, bool encrypt,
             std::string_view associated, std::span<char> text, std::string& tag) {
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> owner(EVP_CIPHER_CTX_new(),
                                                                              &EVP_CIPHER_CTX_free);
  EVP_CIPHER_CTX* context = owner.get();
  auto* data = reinterpret_cast<unsigned char*>(text.data());
  int written = 0;
  HOLDFAST_CHECK(context != nullptr && text.size() <= INT_MAX &&
                 EVP_CipherInit_ex(context, EVP_aes_256_gcm(), nullptr, key, as_bytes(iv),
                                   encrypt ? 1 : 0) == 1);
  HOLDFAST_CHECK(associated.empty() ||
                 EVP_CipherUpdate(context, nullptr, &written, as_bytes(associated),
                                  static_cast<int>(associated.size())) == 1);
  HOLDFAST_CHECK(EVP_CipherUpdate(context, data, &written, data, static_cast<int>(text.size())) ==
                 1);
  const auto pass_tag = [&](int way) {
    return EVP_CIPHER_CTX_ctrl(context, way, static_cast<int>(tag.size()), tag.data()) == 1;
  };
  return (encrypt || pass_tag(EVP_CTRL_AEAD_SET_TAG)) &&
         EVP_CipherFinal_ex(context, data, &written) == 1 &&
         (!encrypt || pass_tag(EVP_CTRL_AEAD_GET_TAG));
}

}  // namespace

std::optional<SealKey> SealKey::parse(std::string_view text) {
  constexpr size_t kSize = kCipherKeyBytes + kMacBytes;
  HOLDFAST_CHECK(sodium_init() >= 0);
  SealKey key;
  key.secret_.reset(static_cast<unsigned char*>(sodium_malloc(kSize)), &sodium_free);
  size_t size = 0;
  if (!key.secret_ ||
      sodium_base642bin(key.secret_.get(), kSize, text.data(), text.size(), "\n", &size, nullptr,
                        sodium_base64_VARIANT_ORIGINAL) != 0 ||
      (size != kSize && size != kGcmKeyBytes)) {
    return std::nullopt;
  }
  if (size == kGcmKeyBytes) key.cipher_ = Cipher::kAes256Gcm;
  key.id_ = sha256(text);
  return key;
}

std::string SealKey::tag_of(std::string_view bytes) const {
  std::string tag(kMacBytes, '\0');
  HOLDFAST_CHECK(EVP_Q_mac(nullptr, "HMAC", nullptr, "SHA256", nullptr,
                           secret_.get() + kCipherKeyBytes, kMacBytes, as_bytes(bytes),
                           bytes.size(), as_bytes(tag), tag.size(), nullptr) != nullptr);
  return tag;
}

std::string SealKey::seal(const Value& content, std::string_view nonce) const {
  const std::string iv = random_bytes(cipher_ == Cipher::kAes256Gcm ? kGcmIvBytes : kBlockBytes);
  std::string sealed = cat(iv, kSealPrefix, nonce);
  pack_into(sealed, content);
  if (cipher_ == Cipher::kAes256Gcm) {
    std::string tag(kGcmTagBytes, '\0');
    HOLDFAST_CHECK(run_gcm(secret_.get(), iv, true, {}, std::span(sealed).subspan(iv.size()), tag));
    sealed += tag;
    return sealed;
  }
  const size_t padding = kBlockBytes - sealed.size() % kBlockBytes;
  sealed.append(padding, static_cast<char>(padding));
  run_cbc(secret_.get(), iv, true, as_bytes(sealed) + kBlockBytes, sealed.size() - kBlockBytes);
  sealed += tag_of(sealed);
  return sealed;
}

std::optional<std::string> SealKey::decrypt_cbc(std::string_view sealed) const {
  if (sealed.size() < 2 * kBlockBytes + kMacBytes || sealed.size() % kBlockBytes != 0 ||
      sealed.size() > INT_MAX) {
    return std::nullopt;
  }
  const std::string_view covered = sealed.substr(0, sealed.size() - kMacBytes);
  if (!equal_in_constant_time(tag_of(covered), sealed.substr(covered.size()))) return std::nullopt;

  std::string plain(covered.substr(kBlockBytes));
  run_cbc(secret_.get(), covered.substr(0, kBlockBytes), false, as_bytes(plain), plain.size());
  const auto padding = static_cast<uint8_t>(plain.back());
  if (padding == 0 || padding > kBlockBytes) return std::nullopt;
  plain.resize(plain.size() - padding);
  return plain;
}

std::optional<std::string> SealKey::decrypt(std::string_view sealed,
                                            std::string_view associated) const {
  if (cipher_ == Cipher::kAes192Cbc) return decrypt_cbc(sealed);
  if (sealed.size() < kGcmIvBytes + kGcmTagBytes || sealed.size() > INT_MAX) return std::nullopt;
  std::string tag(sealed.substr(sealed.size() - kGcmTagBytes));
  std::string plain(sealed.substr(kGcmIvBytes, sealed.size() - kGcmIvBytes - kGcmTagBytes));
  if (run_gcm(secret_.get(), sealed.substr(0, kGcmIvBytes), false, associated, plain, tag)) {
    return plain;
  }
  ERR_clear_error();
  return std::nullopt;
}

std::optional<std::string> SealKey::open(std::string_view sealed, std::string_view nonce) const {
  std::optional<std::string> plain = decrypt(sealed);
  const std::string prefix = cat(kSealPrefix, nonce);
  if (!plain || !plain->starts_with(prefix)) return std::nullopt;
  plain->erase(0, prefix.size());
  return plain;
}

}  // namespace holdfast::wire
