#include "agent/wire/support.h"

#include "agent/wire/crypto.h"
#include "agent/wire/keys.h"
#include "agent/wire/openssl.h"

namespace holdfast::wire {
namespace {

// A policy shows only when a key is put to use, and making an RSA key takes too long. This one's
// modulus is 2^2048 - 1; it is never trusted.
Result<PublicKey> trial_rsa_key() {
  using namespace std::string_view_literals;
  constexpr auto kBefore =
      "\x30\x82\x01\x22\x30\x0D\x06\x09\x2A\x86\x48\x86\xF7\x0D\x01\x01\x01\x05\x00"
      "\x03\x82\x01\x0F\x00\x30\x82\x01\x0A\x02\x82\x01\x01\x00"sv;
  const std::string der = cat(kBefore, std::string(256, '\xFF'), "\x02\x03\x01\x00\x01"sv);
  return PublicKey::from_pem(to_pem("PUBLIC KEY", der));
}

tl::unexpected<Error> lacking(std::string_view option, const std::string& name, bool post_quantum,
                              std::string_view instead) {
  auto error = unsupported(cat(option, ' ', name));
  error.value().message +=
      cat(". ",
          post_quantum ? "Install OpenSSL 3.5 or later" : "Allow it in the system's crypto policy",
          name.ends_with("SHA1") ? " (on RHEL: update-crypto-policies --set DEFAULT:SHA1)" : "",
          ", or have the master and its minions use another, such as ", instead);
  return error;
}

}  // namespace

Result<> check_support(Signing signing, std::string_view option) {
  if (signing.key_type != KeyType::kRsa) {
    if (context_for_type(openssl_name(signing.key_type))) return {};
  } else if (const auto key = trial_rsa_key(); key && key->can_verify(signing)) {
    return {};
  }
  return lacking(option, salt_name(signing), signing.key_type > KeyType::kEd25519,
                 "PKCS1v15-SHA224 with RSA keys");
}

Result<> check_support(Encryption encryption) {
  bool usable = true;
  if (!encryption.exchanges_keys()) {
    const auto key = trial_rsa_key();
    usable = key && key->encrypt("trial", encryption.hash);
  }
  if (encryption.x25519) usable = context_for_type("X25519") != nullptr;
  const bool no_ml_kem =
      encryption.ml_kem != 0 && !context_for_type(cat("ML-KEM-", encryption.ml_kem).c_str());
  if (usable && !no_ml_kem) return {};
  return lacking("encryption_algorithm", salt_name(encryption), no_ml_kem,
                 no_ml_kem ? "X25519-HKDF-SHA256" : "OAEP-SHA224 with RSA keys");
}

// Every OpenSSL has both ciphers.
Result<> check_support(const Algorithms& algorithms) {
  const Result<> signing = check_support(algorithms.signing, "signing_algorithm");
  return signing ? check_support(algorithms.encryption) : signing;
}

}  // namespace holdfast::wire
