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
      {"keysize", Type::kInteger, "2048", "Bits in a newly made minion key.", 2048, 16384},
      {.key = "hash_type",
       .type = Type::kText,
       .fallback = "sha256",
       .help = "The digest of fingerprints and files.",
       .choices = "md5 sha1 sha224 sha256 sha384 sha512"},
      {.key = "encryption_algorithm",
       .type = Type::kText,
       .fallback = "OAEP-SHA1",
       .help = "The RSA padding for encryption.",
       .choices = "OAEP-SHA1 OAEP-SHA224"},
      {.key = "signing_algorithm",
       .type = Type::kText,
       .fallback = "PKCS1v15-SHA1",
       .help = "The RSA padding for signatures.",
       .choices = "PKCS1v15-SHA1 PKCS1v15-SHA224"},
      {"fips_mode", Type::kFlag, "False", "Use no SHA-1. Both algorithms must then name SHA224."},
      {"ssl", Type::kAny, "",
       "TLS, for any `transport` but `zeromq`: `True`, or a map of `keyfile`, `certfile`, "
       "`ca_certs`, "
       "`cert_reqs`, `ssl_version` and `ciphers`."},
      {"autosign_grains", Type::kTextList, "",
       "Grains sent at sign-in, for the master to accept the key by."},
  };
  for (Option& option : options) option.guard = true;
  return options;
}

}  // namespace holdfast::config
