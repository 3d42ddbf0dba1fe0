#include "agent/wire/rsa.h"

#include <openssl/bn.h>
#include <openssl/core_names.h>
#include <openssl/decoder.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>

#include "agent/wire/bytes.h"

namespace holdfast::wire {
namespace {

using KeyPtr = std::shared_ptr<EVP_PKEY>;
using Begin = int (*)(EVP_PKEY_CTX*);
using Apply = int (*)(EVP_PKEY_CTX*, unsigned char*, size_t*, const unsigned char*, size_t);

constexpr size_t kLongestPem = 32768;

const EVP_MD* digest_for(Hash hash) {
  return hash == Hash::kSha1 ? EVP_sha1() : hash == Hash::kSha224 ? EVP_sha224() : EVP_sha256();
}

Result<KeyPtr> decode_rsa_pem(std::string_view pem, int selection, std::string_view what) {
  EVP_PKEY* key = nullptr;
  // With no passphrase callback an encrypted key fails, and nothing asks the terminal.
  const std::unique_ptr<OSSL_DECODER_CTX, decltype(&OSSL_DECODER_CTX_free)> decoder(
      OSSL_DECODER_CTX_new_for_pkey(&key, "PEM", nullptr, "RSA", selection, nullptr, nullptr),
      &OSSL_DECODER_CTX_free);
  pem = trim(pem);
  const unsigned char* data = as_bytes(pem);
  size_t size = pem.size();
  if (!decoder || pem.empty() || size > kLongestPem ||
      OSSL_DECODER_from_data(decoder.get(), &data, &size) != 1) {
    ERR_clear_error();
    return fail("not ", what, " in PEM form");
  }
  return KeyPtr(key, &EVP_PKEY_free);
}

template <typename Write>
std::string written_to_memory(Write write) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> memory(BIO_new(BIO_s_mem()), &BIO_free);
  HOLDFAST_CHECK(memory && write(memory.get()) == 1);
  char* data = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &data);
  return {data, static_cast<size_t>(size)};
}

// One RSA operation on a whole block: OAEP with the given hash, else no padding.
Result<std::string> transform(EVP_PKEY* key, Begin begin, Apply apply, std::optional<Hash> oaep,
                              std::string_view input) {
  const std::unique_ptr<EVP_PKEY_CTX, decltype(&EVP_PKEY_CTX_free)> context(
      EVP_PKEY_CTX_new(key, nullptr), &EVP_PKEY_CTX_free);
  std::string output(static_cast<size_t>(EVP_PKEY_get_size(key)), '\0');
  size_t size = output.size();
  const int padding = oaep ? RSA_PKCS1_OAEP_PADDING : RSA_NO_PADDING;
  if (!context || begin(context.get()) != 1 ||
      EVP_PKEY_CTX_set_rsa_padding(context.get(), padding) != 1 ||
      (oaep && EVP_PKEY_CTX_set_rsa_oaep_md(context.get(), digest_for(*oaep)) != 1) ||
      apply(context.get(), as_bytes(output), &size, as_bytes(input), input.size()) != 1) {
    return fail("RSA failed: ", take_openssl_error());
  }
  output.resize(size);
  return output;
}

// X9.31 is done by hand: OpenSSL 3 offers it only with a digest, and Salt uses none.
std::string x931_block(std::string_view message, size_t size) {
  return cat('\x6B', std::string(size - message.size() - 3, '\xBB'), '\xBA', message, '\xCC');
}

std::string modulus_minus(EVP_PKEY* key, std::string_view number) {
  using Number = std::unique_ptr<BIGNUM, decltype(&BN_free)>;
  BIGNUM* raw = nullptr;
  HOLDFAST_CHECK(EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_RSA_N, &raw) == 1);
  const Number modulus(raw, &BN_free);
  const int size = static_cast<int>(number.size());
  const Number subtrahend(BN_bin2bn(as_bytes(number), size, nullptr), &BN_free);
  std::string difference(number.size(), '\0');
  HOLDFAST_CHECK(subtrahend && BN_sub(raw, raw, subtrahend.get()) == 1 &&
                 BN_bn2binpad(raw, as_bytes(difference), size) == size);
  return difference;
}

std::optional<std::string> if_done(Result<std::string> result) {
  if (!result) return std::nullopt;
  return std::move(*result);
}

auto new_digest_context() {
  return std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>(EVP_MD_CTX_new(),
                                                                 &EVP_MD_CTX_free);
}

}  // namespace

std::string take_openssl_error() {
  // The first error is the cause; those after it only say who noticed.
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return system_error(ERR_GET_REASON(code), "").message;
  const char* words = ERR_reason_error_string(code);
  return words != nullptr ? words : "unknown error";
}

Result<PublicKey> PublicKey::from_pem(std::string_view pem) {
  auto key = decode_rsa_pem(pem, EVP_PKEY_PUBLIC_KEY, "an RSA public key");
  if (!key) return pass_on(key);
  return PublicKey(std::move(*key));
}

std::string PublicKey::pem() const {
  return written_to_memory([this](BIO* out) { return PEM_write_bio_PUBKEY(out, key_.get()); });
}

Result<std::string> PublicKey::encrypt(std::string_view message, Hash hash) const {
  return transform(key_.get(), &EVP_PKEY_encrypt_init, &EVP_PKEY_encrypt, hash, message);
}

bool PublicKey::verify(std::string_view message, std::string_view signature, Hash hash) const {
  const auto context = new_digest_context();
  const bool good =
      context &&
      EVP_DigestVerifyInit(context.get(), nullptr, digest_for(hash), nullptr, key_.get()) == 1 &&
      EVP_DigestVerify(context.get(), as_bytes(signature), signature.size(), as_bytes(message),
                       message.size()) == 1;
  if (!good) ERR_clear_error();
  return good;
}

std::optional<std::string> PublicKey::recover_x931(std::string_view signature) const {
  auto block = transform(key_.get(), &EVP_PKEY_verify_recover_init, &EVP_PKEY_verify_recover,
                         std::nullopt, signature);
  if (!block || block->empty()) return std::nullopt;
  if ((block->back() & 0xF) != 0xC) *block = modulus_minus(key_.get(), *block);
  const size_t start = block->find('\xBA') + 1;
  if (start < 2 || start >= block->size()) return std::nullopt;
  std::string message = block->substr(start, block->size() - start - 1);
  if (*block != x931_block(message, block->size())) return std::nullopt;
  return message;
}

bool PublicKey::operator==(const PublicKey& other) const {
  return EVP_PKEY_eq(key_.get(), other.key_.get()) == 1;
}

Result<PrivateKey> PrivateKey::generate(unsigned bits) {
  EVP_PKEY* key = EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", size_t{bits});
  if (key == nullptr) return fail("cannot make an RSA key: ", take_openssl_error());
  return PrivateKey(KeyPtr(key, &EVP_PKEY_free));
}

Result<PrivateKey> PrivateKey::from_pem(std::string_view pem) {
  constexpr std::string_view kWhat = "an unencrypted RSA private key";
  // Asked for a key pair, some releases of OpenSSL settle for a public key.
  if (pem.find("PRIVATE KEY-----") == std::string_view::npos) return fail("not ", kWhat);
  auto key = decode_rsa_pem(pem, EVP_PKEY_KEYPAIR, kWhat);
  if (!key) return pass_on(key);
  return PrivateKey(std::move(*key));
}

std::string PrivateKey::pem() const {
  return written_to_memory([this](BIO* out) {
    return PEM_write_bio_PrivateKey_traditional(out, key_.get(), nullptr, nullptr, 0, nullptr,
                                                nullptr);
  });
}

std::optional<std::string> PrivateKey::decrypt(std::string_view ciphertext, Hash hash) const {
  return if_done(
      transform(key_.get(), &EVP_PKEY_decrypt_init, &EVP_PKEY_decrypt, hash, ciphertext));
}

Result<std::string> PrivateKey::sign(std::string_view message, Hash hash) const {
  const auto context = new_digest_context();
  std::string signature(static_cast<size_t>(EVP_PKEY_get_size(key_.get())), '\0');
  size_t size = signature.size();
  if (!context ||
      EVP_DigestSignInit(context.get(), nullptr, digest_for(hash), nullptr, key_.get()) != 1 ||
      EVP_DigestSign(context.get(), as_bytes(signature), &size, as_bytes(message),
                     message.size()) != 1) {
    return fail("cannot sign: ", take_openssl_error());
  }
  signature.resize(size);
  return signature;
}

Result<std::string> PrivateKey::sign_x931(std::string_view message) const {
  const auto size = static_cast<size_t>(EVP_PKEY_get_size(key_.get()));
  if (message.size() + 3 > size) return fail("the RSA key is too short");
  auto signature = transform(key_.get(), &EVP_PKEY_sign_init, &EVP_PKEY_sign, std::nullopt,
                             x931_block(message, size));
  if (!signature) return signature;
  return std::min(*signature, modulus_minus(key_.get(), *signature));
}

}  // namespace holdfast::wire
