// Owners of OpenSSL's keys, for this part's own files.
#pragma once

#include <memory>

#include "base/result.h"

struct evp_pkey_st;
struct evp_pkey_ctx_st;

namespace holdfast::wire {

using KeyPtr = std::shared_ptr<evp_pkey_st>;
using KeyContext = std::shared_ptr<evp_pkey_ctx_st>;

[[nodiscard]] KeyContext context_for(evp_pkey_st* key);
// Null if OpenSSL lacks keys of this type.
[[nodiscard]] KeyContext context_for_type(const char* type);
// `bits` is for RSA alone. Fails with the code ENOTSUP for a type that OpenSSL lacks.
[[nodiscard]] Result<KeyPtr> generate_key(const char* type, unsigned bits = 0);
// An error with the code ENOTSUP: "this machine's OpenSSL (3.0.19) lacks or refuses <what>"
[[nodiscard]] tl::unexpected<Error> unsupported(std::string_view what);

}  // namespace holdfast::wire
