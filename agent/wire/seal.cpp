#include "agent/wire/seal.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <sodium.h>

#include <climits>

#include "agent/wire/bytes.h"
#include "agent/wire/crypto.h"
#include "agent/wire/msgpack.h"

namespace holdfast::wire {
namespace {

constexpr size_t kCipherKeyBytes = 24;
constexpr size_t kMacBytes = 32;  // of its key and of its tag
constexpr size_t kBlockBytes = 16;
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
      size != kSize) {
    return std::nullopt;
  }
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
  const std::string iv = random_bytes(kBlockBytes);
  std::string sealed = cat(iv, kSealPrefix, nonce);
  pack_into(sealed, content);
  const size_t padding = kBlockBytes - sealed.size() % kBlockBytes;
  sealed.append(padding, static_cast<char>(padding));
  run_cbc(secret_.get(), iv, true, as_bytes(sealed) + kBlockBytes, sealed.size() - kBlockBytes);
  sealed += tag_of(sealed);
  return sealed;
}

std::optional<std::string> SealKey::open(std::string_view sealed, std::string_view nonce) const {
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
  const std::string prefix = cat(kSealPrefix, nonce);
  if (!plain.starts_with(prefix)) return std::nullopt;
  plain.erase(0, prefix.size());
  return plain;
}

}  // namespace holdfast::wire
