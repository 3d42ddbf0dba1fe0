#include "agent/wire/seal.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <sodium.h>

#include <array>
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

using CipherContext = std::shared_ptr<EVP_CIPHER_CTX>;

CipherContext start_cipher(Cipher cipher, const unsigned char* key, std::string_view iv,
                           bool encrypt) {
  CipherContext context(EVP_CIPHER_CTX_new(), &EVP_CIPHER_CTX_free);
  const EVP_CIPHER* kind = cipher == Cipher::kAes256Gcm ? EVP_aes_256_gcm() : EVP_aes_192_cbc();
  HOLDFAST_CHECK(
      context &&
      EVP_CipherInit_ex(context.get(), kind, nullptr, key, as_bytes(iv), encrypt ? 1 : 0) == 1 &&
      EVP_CIPHER_CTX_set_padding(context.get(), 0) == 1);
  return context;
}

// In place, so that a large message is never held twice. CBC takes whole blocks.
void run_cipher(const CipherContext& context, std::span<char> text) {
  auto* data = reinterpret_cast<unsigned char*>(text.data());
  int written = 0;
  HOLDFAST_CHECK(text.size() <= INT_MAX && EVP_CipherUpdate(context.get(), data, &written, data,
                                                            static_cast<int>(text.size())) == 1);
}

// Encrypting fills the tag; decrypting says whether it was right.
bool finish_gcm(const CipherContext& context, bool encrypt, std::string& tag) {
  const auto pass_tag = [&](int way) {
    return EVP_CIPHER_CTX_ctrl(context.get(), way, static_cast<int>(tag.size()), tag.data()) == 1;
  };
  unsigned char nothing = 0;
  int written = 0;
  return (encrypt || pass_tag(EVP_CTRL_AEAD_SET_TAG)) &&
         EVP_CipherFinal_ex(context.get(), &nothing, &written) == 1 &&
         (!encrypt || pass_tag(EVP_CTRL_AEAD_GET_TAG));
}

class Hmac {
 public:
  explicit Hmac(const unsigned char* key) {
    EVP_MAC* hmac = EVP_MAC_fetch(nullptr, "HMAC", nullptr);
    HOLDFAST_CHECK(hmac != nullptr);
    context_.reset(EVP_MAC_CTX_new(hmac), &EVP_MAC_CTX_free);
    EVP_MAC_free(hmac);
    std::string digest = "SHA256";
    const std::array parameters{OSSL_PARAM_construct_utf8_string("digest", digest.data(), 0),
                                OSSL_PARAM_construct_end()};
    HOLDFAST_CHECK(context_ &&
                   EVP_MAC_init(context_.get(), key, kMacBytes, parameters.data()) == 1);
  }

  const Hmac& add(std::string_view bytes) const {
    HOLDFAST_CHECK(EVP_MAC_update(context_.get(), as_bytes(bytes), bytes.size()) == 1);
    return *this;
  }

  [[nodiscard]] std::string tag() const {
    std::string tag(kMacBytes, '\0');
    size_t size = 0;
    HOLDFAST_CHECK(EVP_MAC_final(context_.get(), as_bytes(tag), &size, tag.size()) == 1);
    return tag;
  }

 private:
  std::shared_ptr<EVP_MAC_CTX> context_;
};

Source seal_gcm(Source plain, CipherContext context) {
  const size_t size = plain.size() + kGcmTagBytes;
  return {size, [plain = std::move(plain), context = std::move(context)]() mutable {
            std::string piece = plain.take_piece();
            run_cipher(context, piece);
            if (!plain.empty()) return piece;
            std::string tag(kGcmTagBytes, '\0');
            HOLDFAST_CHECK(finish_gcm(context, true, tag));
            return piece + tag;
          }};
}

Source seal_cbc(Source plain, CipherContext context, Hmac hmac) {
  const size_t padding = kBlockBytes - plain.size() % kBlockBytes;
  const size_t size = plain.size() + padding + kMacBytes;
  return {size, [plain = std::move(plain), context = std::move(context), hmac = std::move(hmac),
                 padding]() mutable {
            std::string piece = plain.take_piece();
            if (plain.empty()) piece.append(padding, static_cast<char>(padding));
            run_cipher(context, piece);
            hmac.add(piece);
            return plain.empty() ? piece + hmac.tag() : piece;
          }};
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

Source SealKey::seal_lazily(const Value& content, std::string_view nonce) const {
  const bool gcm = cipher_ == Cipher::kAes256Gcm;
  const std::string iv = random_bytes(gcm ? kGcmIvBytes : kBlockBytes);
  Source plain = pack_lazily(content);
  plain.prepend(cat(kSealPrefix, nonce));
  CipherContext context = start_cipher(cipher_, secret_.get(), iv, true);
  Source sealed = gcm ? seal_gcm(std::move(plain), std::move(context))
                      : seal_cbc(std::move(plain), std::move(context),
                                 Hmac(secret_.get() + kCipherKeyBytes).add(iv));
  sealed.prepend(iv);
  return sealed;
}

bool SealKey::decrypt_cbc(std::string& bytes) const {
  if (bytes.size() < 2 * kBlockBytes + kMacBytes || bytes.size() % kBlockBytes != 0) return false;
  const std::string_view covered = std::string_view(bytes).substr(0, bytes.size() - kMacBytes);
  const std::string tag = Hmac(secret_.get() + kCipherKeyBytes).add(covered).tag();
  if (!equal_in_constant_time(tag, bytes.substr(covered.size()))) return false;

  bytes.resize(covered.size());
  run_cipher(start_cipher(cipher_, secret_.get(), bytes, false),
             std::span(bytes).subspan(kBlockBytes));
  const auto padding = static_cast<uint8_t>(bytes.back());
  if (padding == 0 || padding > kBlockBytes) return false;
  bytes.resize(bytes.size() - padding);
  bytes.erase(0, kBlockBytes);
  return true;
}

bool SealKey::decrypt_in_place(std::string& bytes, std::string_view associated) const {
  if (bytes.size() > INT_MAX) return false;
  if (cipher_ == Cipher::kAes192Cbc) return decrypt_cbc(bytes);
  if (bytes.size() < kGcmIvBytes + kGcmTagBytes) return false;
  std::string tag = bytes.substr(bytes.size() - kGcmTagBytes);
  const auto text =
      std::span(bytes).subspan(kGcmIvBytes, bytes.size() - kGcmIvBytes - kGcmTagBytes);
  const CipherContext context = start_cipher(cipher_, secret_.get(), bytes, false);
  int written = 0;
  HOLDFAST_CHECK(associated.empty() ||
                 EVP_CipherUpdate(context.get(), nullptr, &written, as_bytes(associated),
                                  static_cast<int>(associated.size())) == 1);
  run_cipher(context, text);
  if (!finish_gcm(context, false, tag)) {
    ERR_clear_error();
    // Another key may fit. GCM is a stream cipher, so a second run undoes the first.
    run_cipher(start_cipher(cipher_, secret_.get(), bytes, false), text);
    return false;
  }
  bytes.resize(kGcmIvBytes + text.size());
  bytes.erase(0, kGcmIvBytes);
  return true;
}

std::optional<std::string> SealKey::decrypt(std::string_view sealed,
                                            std::string_view associated) const {
  std::string bytes(sealed);
  if (!decrypt_in_place(bytes, associated)) return std::nullopt;
  return bytes;
}

std::optional<std::string> SealKey::open_in_place(std::string& sealed,
                                                  std::string_view nonce) const {
  if (!decrypt_in_place(sealed, {})) return std::nullopt;
  std::string plain = std::exchange(sealed, {});
  const std::string prefix = cat(kSealPrefix, nonce);
  if (!plain.starts_with(prefix)) return std::nullopt;
  plain.erase(0, prefix.size());
  return plain;
}

}  // namespace holdfast::wire
