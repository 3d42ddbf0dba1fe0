#include "agent/wire/key_exchange.h"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>

#include <array>

#include "agent/wire/bytes.h"
#include "agent/wire/crypto.h"
#include "agent/wire/openssl.h"
#include "agent/wire/seal.h"

namespace holdfast::wire {
namespace {

// Of an X25519 public key, of either exchange's secret, and of the key derived from them.
constexpr size_t kExchangeBytes = 32;
constexpr size_t kLongestOffer = 2048;

// Makes a one-time key, and appends its public half to the offer.
Result<KeyPtr> add_one_time_key(const std::string& type, std::string& offer) {
  auto key = generate_key(type.c_str());
  if (!key) return key;
  std::string raw(kLongestOffer, '\0');
  size_t size = raw.size();
  HOLDFAST_CHECK(EVP_PKEY_get_raw_public_key(key->get(), as_bytes(raw), &size) == 1);
  offer.append(raw, 0, size);
  return key;
}

std::optional<std::string> x25519_secret(EVP_PKEY* ours, std::string_view theirs) {
  const KeyPtr peer(
      EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, nullptr, as_bytes(theirs), theirs.size()),
      &EVP_PKEY_free);
  const KeyContext context = context_for(ours);
  std::string secret(kExchangeBytes, '\0');
  size_t size = secret.size();
  if (peer && context && EVP_PKEY_derive_init(context.get()) == 1 &&
      EVP_PKEY_derive_set_peer(context.get(), peer.get()) == 1 &&
      EVP_PKEY_derive(context.get(), as_bytes(secret), &size) == 1) {
    return secret;
  }
  ERR_clear_error();
  return std::nullopt;
}

std::optional<std::string> ml_kem_secret(EVP_PKEY* ours, std::string_view ciphertext) {
  const KeyContext context = context_for(ours);
  std::string secret(kExchangeBytes, '\0');
  size_t size = secret.size();
  if (context && EVP_PKEY_decapsulate_init(context.get(), nullptr) == 1 &&
      EVP_PKEY_decapsulate(context.get(), as_bytes(secret), &size, as_bytes(ciphertext),
                           ciphertext.size()) == 1) {
    return secret;
  }
  ERR_clear_error();
  return std::nullopt;
}

std::optional<SealKey> derive_key(Hash hash, std::string secret, std::string info) {
  const std::unique_ptr<EVP_KDF, decltype(&EVP_KDF_free)> hkdf(
      EVP_KDF_fetch(nullptr, "HKDF", nullptr), &EVP_KDF_free);
  const std::unique_ptr<EVP_KDF_CTX, decltype(&EVP_KDF_CTX_free)> context(
      EVP_KDF_CTX_new(hkdf.get()), &EVP_KDF_CTX_free);
  std::string hash_name = openssl_name(hash);
  const std::array parameters{
      OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST, hash_name.data(), 0),
      OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_KEY, secret.data(), secret.size()),
      OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_INFO, info.data(), info.size()),
      OSSL_PARAM_construct_end()};
  std::string key(kExchangeBytes, '\0');
  if (context && EVP_KDF_derive(context.get(), as_bytes(key), key.size(), parameters.data()) == 1) {
    return SealKey::parse(to_base64(key));
  }
  ERR_clear_error();
  return std::nullopt;
}

}  // namespace

Result<KeyExchange> KeyExchange::begin(Encryption encryption, std::string_view minion_id,
                                       std::string_view nonce) {
  KeyExchange exchange;
  exchange.encryption_ = encryption;
  exchange.context_ = cat("||", minion_id, "||", nonce, "||");
  if (encryption.x25519) {
    auto key = add_one_time_key("X25519", exchange.offer_);
    if (!key) return pass_on(key);
    exchange.x25519_ = std::move(*key);
  }
  if (encryption.ml_kem != 0) {
    auto key = add_one_time_key(cat("ML-KEM-", encryption.ml_kem), exchange.offer_);
    if (!key) return pass_on(key);
    exchange.ml_kem_ = std::move(*key);
  }
  return exchange;
}

Result<> KeyExchange::offer(Value& load, const PrivateKey& key, Signing signing) const {
  auto signature = key.sign(cat(salt_name(encryption_), context_, offer_), signing);
  if (!signature) return pass_on(signature);
  load.set("minion_ephemeral", Value::bytes(offer_));
  load.set("minion_ephemeral_sig", Value::bytes(std::move(*signature)));
  return {};
}

std::optional<std::string> KeyExchange::secret_from(std::string_view answer) const {
  if (!ml_kem_) return x25519_secret(x25519_.get(), answer);
  if (!x25519_) return ml_kem_secret(ml_kem_.get(), answer);
  const auto first = x25519_secret(x25519_.get(), answer.substr(0, kExchangeBytes));
  const auto second = ml_kem_secret(ml_kem_.get(), answer.substr(kExchangeBytes));
  if (!first || !second) return std::nullopt;
  return *first + *second;
}

Result<KeyExchange::Keys> KeyExchange::finish(const Value& load, const PublicKey& master_key,
                                              Signing signing, std::string_view minion_pem) const {
  const std::string_view answer = load["master_ephemeral"].text();
  const std::string_view shared = load["aes_wrap"].text();
  const std::string_view session = load["session_wrap"].text();
  if (answer.size() < kExchangeBytes) return fail("the master does not answer the key exchange");
  const auto hashed = [this](std::string_view bytes) {
    return digest(openssl_name(encryption_.hash), bytes).value_or("");
  };
  const std::string name = salt_name(encryption_);
  std::string transcript = cat(name, context_, answer);
  std::string info = cat("salt-auth ", name, " v1", context_, hashed(load["pub_key"].text()), "||",
                         hashed(minion_pem));
  if (x25519_ && ml_kem_) {
    transcript += cat("||", answer.substr(kExchangeBytes));
    info += cat("||", hashed(answer.substr(kExchangeBytes)));
  }
  if (!master_key.verify(cat(transcript, "||", hashed(shared), "||", hashed(session)),
                         load["master_ephemeral_sig"].text(), signing)) {
    return fail("the master's part of the key exchange is not signed by its key");
  }
  auto secret = secret_from(answer);
  const auto key =
      secret ? derive_key(encryption_.hash, std::move(*secret), std::move(info)) : std::nullopt;
  if (!key) return fail("the key exchange gives no key");
  return Keys{key->decrypt(shared, transcript).value_or(""),
              key->decrypt(session, transcript).value_or("")};
}

}  // namespace holdfast::wire
