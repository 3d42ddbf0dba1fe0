#include "agent/wire/crypto.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <sodium.h>

#include "agent/wire/bytes.h"
#include "agent/wire/msgpack.h"
#include "base/result.h"

namespace holdfast::wire {

std::optional<std::string> digest(std::string_view algorithm, std::string_view bytes) {
  std::string out(EVP_MAX_MD_SIZE, '\0');
  size_t size = 0;
  if (EVP_Q_digest(nullptr, std::string(algorithm).c_str(), nullptr, bytes.data(), bytes.size(),
                   as_bytes(out), &size) != 1) {
    ERR_clear_error();
    return std::nullopt;
  }
  out.resize(size);
  return out;
}

std::string sha256(std::string_view bytes) {
  std::optional<std::string> hash = digest("sha256", bytes);
  HOLDFAST_CHECK(hash.has_value());
  return std::move(*hash);
}

std::string sha256_of_packed(std::initializer_list<Value> values) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                        &EVP_MD_CTX_free);
  HOLDFAST_CHECK(context && EVP_DigestInit_ex(context.get(), EVP_sha256(), nullptr) == 1);
  const auto add = [&context](std::string_view bytes) {
    HOLDFAST_CHECK(EVP_DigestUpdate(context.get(), bytes.data(), bytes.size()) == 1);
  };
  for (const Value& value : values) pack_to(add, value, Strings::kAllBytes);
  std::string hash(static_cast<size_t>(EVP_MD_CTX_get_size(context.get())), '\0');
  HOLDFAST_CHECK(EVP_DigestFinal_ex(context.get(), as_bytes(hash), nullptr) == 1);
  return hash;
}

std::string random_bytes(size_t count) {
  HOLDFAST_CHECK(sodium_init() >= 0);
  std::string bytes(count, '\0');
  randombytes_buf(bytes.data(), count);
  return bytes;
}

bool equal_in_constant_time(std::string_view a, std::string_view b) {
  return a.size() == b.size() && sodium_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::string to_base64(std::string_view bytes) {
  std::string text(sodium_base64_encoded_len(bytes.size(), sodium_base64_VARIANT_ORIGINAL), '\0');
  sodium_bin2base64(text.data(), text.size(), as_bytes(bytes), bytes.size(),
                    sodium_base64_VARIANT_ORIGINAL);
  text.pop_back();
  return text;
}

std::string to_pem(std::string_view label, std::string_view der) {
  constexpr size_t kBytesInALine = 48;
  std::string pem = cat("-----BEGIN ", label, "-----\n");
  for (size_t i = 0; i < der.size(); i += kBytesInALine) {
    pem += to_base64(der.substr(i, kBytesInALine)) + '\n';
  }
  return cat(pem, "-----END ", label, "-----\n");
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  size_t size = 0;
  if (sodium_base642bin(as_bytes(bytes), bytes.size(), text.data(), text.size(), " \t\r\n", &size,
                        nullptr, sodium_base64_VARIANT_ORIGINAL) != 0) {
    return std::nullopt;
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace holdfast::wire
