#include "agent/wire/keys.h"

#include <openssl/bn.h>
#include <openssl/core_names.h>
#include <openssl/decoder.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>

#include <array>

#include "agent/wire/bytes.h"
#include "agent/wire/crypto.h"
#include "agent/wire/openssl.h"

namespace holdfast::wire {
namespace {

using Begin = int (*)(EVP_PKEY_CTX*);
using Apply = int (*)(EVP_PKEY_CTX*, unsigned char*, size_t*, const unsigned char*, size_t);

constexpr size_t kLongestPem = 32768;

constexpr std::array kMlDsaTypes{KeyType::kMlDsa44, KeyType::kMlDsa65, KeyType::kMlDsa87};

const EVP_MD* digest_for(Hash hash) {
  return hash == Hash::kNone ? nullptr : EVP_get_digestbyname(openssl_name(hash));
}

std::optional<KeyType> type_of(const EVP_PKEY* key) {
  for (const KeyType type : {KeyType::kRsa, KeyType::kEd25519, KeyType::kMlDsa44, KeyType::kMlDsa65,
                             KeyType::kMlDsa87}) {
    if (EVP_PKEY_is_a(key, openssl_name(type)) == 1) return type;
  }
  return std::nullopt;
}

// The DER that names the type in a key file: 2.16.840.1.101.3.4.3.17, 18 or 19.
std::string ml_dsa_identifier(KeyType type) {
  const int last = 17 + static_cast<int>(type) - static_cast<int>(KeyType::kMlDsa44);
  return cat("\x30\x0B\x06\x09\x60\x86\x48\x01\x65\x03\x04\x03", static_cast<char>(last));
}

// A sound key that OpenSSL is too old for must not be called damaged.
tl::unexpected<Error> unreadable(std::string_view pem, std::string_view what) {
  ERR_clear_error();
  const std::vector<std::string_view> lines = split(pem, "\n");
  const std::string start = lines.size() > 1 ? from_base64(lines[1]).value_or("") : "";
  for (const KeyType type : kMlDsaTypes) {
    if (start.find(ml_dsa_identifier(type)) != std::string::npos &&
        !context_for_type(openssl_name(type))) {
      return unsupported(cat(salt_name(type), " keys. Install OpenSSL 3.5 or later"));
    }
  }
  return fail("not ", what, " in PEM form, of a type that Salt uses");
}

Result<KeyPtr> decode_pem(std::string_view pem, int selection, std::string_view what) {
  EVP_PKEY* key = nullptr;
  // With no passphrase callback an encrypted key fails, and nothing asks the terminal.
  const std::unique_ptr<OSSL_DECODER_CTX, decltype(&OSSL_DECODER_CTX_free)> decoder(
      OSSL_DECODER_CTX_new_for_pkey(&key, "PEM", nullptr, nullptr, selection, nullptr, nullptr),
      &OSSL_DECODER_CTX_free);
  pem = trim(pem);
  const unsigned char* data = as_bytes(pem);
  size_t size = pem.size();
  if (!decoder || pem.empty() || size > kLongestPem ||
      OSSL_DECODER_from_data(decoder.get(), &data, &size) != 1) {
    return unreadable(pem.substr(0, kLongestPem), what);
  }
  KeyPtr owned(key, &EVP_PKEY_free);
  if (!type_of(key)) return unreadable(pem, what);
  return owned;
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
  if (type_of(key) != KeyType::kRsa) return fail("the key is not an RSA key");
  const KeyContext context = context_for(key);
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

using DigestContext = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

// Ready to sign or to verify, or else null.
DigestContext begin_signature(EVP_PKEY* key, Signing signing, decltype(&EVP_DigestSignInit) begin) {
  DigestContext context(EVP_MD_CTX_new(), &EVP_MD_CTX_free);
  EVP_PKEY_CTX* settings = nullptr;
  // Salt fills PSS with as much salt as fits, and takes nothing else.
  const bool ready =
      context && type_of(key) == signing.key_type &&
      begin(context.get(), &settings, digest_for(signing.hash), nullptr, key) == 1 &&
      (!signing.pss || (EVP_PKEY_CTX_set_rsa_padding(settings, RSA_PKCS1_PSS_PADDING) == 1 &&
                        EVP_PKEY_CTX_set_rsa_pss_saltlen(settings, RSA_PSS_SALTLEN_MAX) == 1));
  if (!ready) context.reset();
  return context;
}

// OpenSSL would write the expanded key beside the seed, and Salt reads the seed alone.
std::optional<std::string> ml_dsa_seed_pem(EVP_PKEY* key, KeyType type) {
  using namespace std::string_view_literals;
  std::string seed(32, '\0');
  if (EVP_PKEY_get_octet_string_param(key, "seed", as_bytes(seed), seed.size(), nullptr) != 1) {
    return std::nullopt;
  }
  return to_pem("PRIVATE KEY",
                cat("\x30\x34\x02\x01\x00"sv, ml_dsa_identifier(type), "\x04\x22\x80\x20", seed));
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
  // A sign-in meets the master's key three times, and OpenSSL 3.0 takes as long to read one as to
  // decrypt with one.
  thread_local std::optional<std::pair<std::string, PublicKey>> last;
  if (!last || last->first != trim(pem)) {
    auto key = decode_pem(pem, EVP_PKEY_PUBLIC_KEY, "a public key");
    if (!key) return pass_on(key);
    last.emplace(trim(pem), PublicKey(std::move(*key)));
  }
  return last->second;
}

std::string PublicKey::pem() const {
  return written_to_memory([this](BIO* out) { return PEM_write_bio_PUBKEY(out, key_.get()); });
}

KeyType PublicKey::type() const { return type_of(key_.get()).value_or(KeyType::kRsa); }

Result<std::string> PublicKey::encrypt(std::string_view message, Hash hash) const {
  return transform(key_.get(), &EVP_PKEY_encrypt_init, &EVP_PKEY_encrypt, hash, message);
}

bool PublicKey::can_verify(Signing signing) const {
  const bool ready = begin_signature(key_.get(), signing, &EVP_DigestVerifyInit) != nullptr;
  ERR_clear_error();
  return ready;
}

bool PublicKey::verify(std::string_view message, std::string_view signature,
                       Signing signing) const {
  const DigestContext context = begin_signature(key_.get(), signing, &EVP_DigestVerifyInit);
  const bool good =
      context && EVP_DigestVerify(context.get(), as_bytes(signature), signature.size(),
                                  as_bytes(message), message.size()) == 1;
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
  return type() == other.type() && EVP_PKEY_eq(key_.get(), other.key_.get()) == 1;
}

Result<PrivateKey> PrivateKey::generate(unsigned bits, KeyType type) {
  auto key = generate_key(openssl_name(type), type == KeyType::kRsa ? bits : 0);
  if (!key) return pass_on(key);
  return PrivateKey(std::move(*key));
}

Result<PrivateKey> PrivateKey::from_pem(std::string_view pem) {
  constexpr std::string_view kWhat = "an unencrypted private key";
  // Asked for a key pair, some releases of OpenSSL settle for a public key.
  if (pem.find("PRIVATE KEY-----") == std::string_view::npos) return fail("not ", kWhat);
  auto key = decode_pem(pem, EVP_PKEY_KEYPAIR, kWhat);
  if (!key) return pass_on(key);
  return PrivateKey(std::move(*key));
}

std::string PrivateKey::pem() const {
  const KeyType type = public_key().type();
  if (type > KeyType::kEd25519) {
    if (auto seed = ml_dsa_seed_pem(key_.get(), type)) return std::move(*seed);
  }
  const auto write =
      type == KeyType::kRsa ? &PEM_write_bio_PrivateKey_traditional : &PEM_write_bio_PrivateKey;
  return written_to_memory(
      [&](BIO* out) { return write(out, key_.get(), nullptr, nullptr, 0, nullptr, nullptr); });
}

std::optional<std::string> PrivateKey::decrypt(std::string_view ciphertext, Hash hash) const {
  return if_done(
      transform(key_.get(), &EVP_PKEY_decrypt_init, &EVP_PKEY_decrypt, hash, ciphertext));
}

Result<std::string> PrivateKey::sign(std::string_view message, Signing signing) const {
  const DigestContext context = begin_signature(key_.get(), signing, &EVP_DigestSignInit);
  std::string signature(static_cast<size_t>(EVP_PKEY_get_size(key_.get())), '\0');
  size_t size = signature.size();
  if (!context || EVP_DigestSign(context.get(), as_bytes(signature), &size, as_bytes(message),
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
