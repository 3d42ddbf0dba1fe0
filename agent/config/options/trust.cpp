#include "agent/config/option.h"

namespace holdfast::config {

Options trust_options() {
  Options options = {
      {"master_finger", Type::kText, "",
       "The fingerprint that the master's key must have, as `salt-key -F master` prints it."},
      {"verify_master_pubkey_sign", Type::kFlag, "False",
       "Trust a master's key only if the signing key has signed it."},
      {"always_verify_signature", Type::kFlag, "False",
       "Check that signature at every sign-in, not only for a new key."},
      {"master_sign_key_name", Type::kText, "master_sign",
       "The signing key's file in `pki_dir`, without `.pub`."},
      {"open_mode", Type::kFlag, "False", "Trust any master's key. Unsafe."},
      {"sign_pub_messages", Type::kFlag, "True", "Drop a publish that the master has not signed."},
      {"minion_sign_messages", Type::kFlag, "False", "Sign the messages sent to the master."},
      {"keysize", Type::kInteger, "2048", "Bits in a newly made RSA key.", 2048, 16384},
      {.key = "hash_type",
       .type = Type::kText,
       .fallback = "sha256",
       .help = "The digest of fingerprints and files.",
       .choices = "md5 sha1 sha224 sha256 sha384 sha512 sha3_224 sha3_256 sha3_384 sha3_512 "
                  "blake2b blake2s"},
      {.key = "encryption_algorithm",
       .type = Type::kText,
       .fallback = "OAEP-SHA1",
       .help = "How a sign-in brings the master's keys; as on the master.",
       .choices = "OAEP-SHA1 OAEP-SHA224 OAEP-SHA256 OAEP-SHA384 OAEP-SHA512 X25519-HKDF-SHA256 "
                  "X25519-MLKEM768-HKDF-SHA256 MLKEM768-HKDF-SHA256 MLKEM1024-HKDF-SHA384"},
      {.key = "signing_algorithm",
       .type = Type::kText,
       .fallback = "PKCS1v15-SHA1",
       .help = "How sign-ins, pillar and returns are signed; as on the master.",
       .choices = "PKCS1v15-SHA1 PKCS1v15-SHA224 PKCS1v15-SHA256 PKCS1v15-SHA384 PKCS1v15-SHA512 "
                  "PSS-SHA256 PSS-SHA384 PSS-SHA512 Ed25519-NONE MLDSA44-NONE MLDSA65-NONE "
                  "MLDSA87-NONE"},
      {.key = "symmetric_algorithm",
       .type = Type::kText,
       .fallback = "aes-192-cbc-hmac-sha256",
       .help = "The cipher of jobs, requests and replies; as on the master.",
       .choices = "aes-192-cbc-hmac-sha256 aes-256-gcm-sha384"},
      {.key = "key_type",
       .type = Type::kText,
       .fallback = "rsa",
       .help = "The type of the minion's key; as on the master.",
       .choices = "rsa ed25519 mldsa44 mldsa65 mldsa87"},
      {"fips_mode", Type::kFlag, "False",
       "Use no SHA-1. Neither algorithm may then name SHA1. The portable build also uses the "
       "system's FIPS provider, and does not start without one."},
      {"ssl", Type::kAny, "",
       "TLS, for any `transport` but `zeromq`: `True`, or a map of `keyfile`, `certfile`, "
       "`ca_certs`, "
       "`cert_reqs`, `ssl_version` and `ciphers`."},
      {"autosign_grains", Type::kTextList, "",
       "Grains sent at sign-in, for the master to accept the key by."},
  };
  // Without its grains a key only stays pending.
  for (Option& option : options) option.guard = option.key != "autosign_grains";
  return options;
}

}  // namespace holdfast::config
