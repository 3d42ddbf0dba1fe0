#include "agent/wire/openssl.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/rsa.h>

#include <cerrno>

#include "agent/wire/keys.h"

namespace holdfast::wire {

KeyContext context_for(EVP_PKEY* key) {
  return {EVP_PKEY_CTX_new(key, nullptr), &EVP_PKEY_CTX_free};
}

KeyContext context_for_type(const char* type) {
  return {EVP_PKEY_CTX_new_from_name(nullptr, type, nullptr), &EVP_PKEY_CTX_free};
}

Result<KeyPtr> generate_key(const char* type, unsigned bits) {
  const KeyContext context = context_for_type(type);
  if (!context || EVP_PKEY_keygen_init(context.get()) != 1) return unsupported(type);
  EVP_PKEY* key = nullptr;
  if ((bits != 0 && EVP_PKEY_CTX_set_rsa_keygen_bits(context.get(), static_cast<int>(bits)) != 1) ||
      EVP_PKEY_generate(context.get(), &key) != 1) {
    return fail("cannot make a key for ", type, ": ", take_openssl_error());
  }
  return KeyPtr(key, &EVP_PKEY_free);
}

tl::unexpected<Error> unsupported(std::string_view what) {
  ERR_clear_error();
  return tl::unexpected(
      Error{cat("this machine's OpenSSL (", OpenSSL_version(OPENSSL_VERSION_STRING),
                ") lacks or refuses ", what),
            ENOTSUP});
}

}  // namespace holdfast::wire
