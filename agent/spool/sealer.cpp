#include "agent/spool/sealer.h"

#include <sodium.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "agent/wire/bytes.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"

namespace holdfast::spool {
namespace {

using wire::as_bytes;

constexpr std::size_t kKeyBytes = crypto_aead_xchacha20poly1305_ietf_KEYBYTES;
constexpr std::size_t kNonceBytes = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES;
constexpr std::size_t kTagBytes = crypto_aead_xchacha20poly1305_ietf_ABYTES;
// The key file is this, a format version, a newline and the key's bytes.
constexpr std::string_view kKeyFileTitle = "holdfast spool key ";
constexpr std::string_view kKeyFileHeader = "holdfast spool key 1\n";
constexpr std::size_t kLargestKeyFile = 4096;

unsigned char* allocate_key() {
  HOLDFAST_CHECK(sodium_init() >= 0);
  void* key = sodium_malloc(kKeyBytes);
  HOLDFAST_CHECK(key != nullptr);
  return static_cast<unsigned char*>(key);
}

bool is_newer_key_file(std::string_view content) {
  if (!content.starts_with(kKeyFileTitle)) return false;
  content.remove_prefix(kKeyFileTitle.size());
  return parse_integer(content.substr(0, content.find('\n'))).value_or(0) > 1;
}

tl::unexpected<Failure> unavailable(const Error& error) {
  return tl::unexpected(Failure{Failure::Kind::kUnavailable, error.message});
}

}  // namespace

Sealer::Sealer() : key_(allocate_key(), &sodium_free) {}

Sealer Sealer::ephemeral() {
  Sealer sealer;
  crypto_aead_xchacha20poly1305_ietf_keygen(sealer.key_.get());
  return sealer;
}

tl::expected<Sealer, Failure> Sealer::open(const std::string& directory) {
  const std::string path = directory + "/spool.key";
  Sealer sealer = ephemeral();
  Result<std::string> content = read_file(path, kLargestKeyFile);
  if (content && content->starts_with(kKeyFileHeader) &&
      content->size() == kKeyFileHeader.size() + kKeyBytes) {
    std::memcpy(sealer.key_.get(), content->data() + kKeyFileHeader.size(), kKeyBytes);
    sodium_memzero(content->data(), content->size());
    return sealer;
  }
  if (content && is_newer_key_file(*content)) {
    return tl::unexpected(
        Failure{Failure::Kind::kNewerFormat, cat(path, " was written by a newer holdfast")});
  }
  if (content || content.error().code == EFBIG) {
    const std::string aside = cat(path, ".damaged-", wall_now().time_since_epoch().count());
    if (std::rename(path.c_str(), aside.c_str()) != 0) {
      return unavailable(system_error(errno, "cannot set aside " + path));
    }
    log::error("the spool's key file is damaged, and is now ", aside);
  } else if (content.error().code != ENOENT) {
    return unavailable(content.error());
  }

  std::string fresh(kKeyFileHeader);
  fresh.append(reinterpret_cast<const char*>(sealer.key_.get()), kKeyBytes);
  const Result<> made = create_file(path, fresh, 0600);
  sodium_memzero(fresh.data(), fresh.size());
  if (made) return sealer;
  // A link to nowhere both exists and cannot be read: it must not be tried for ever.
  if (made.error().code == EEXIST && path_exists(path)) return open(directory);
  return unavailable(made.error());
}

std::string Sealer::seal(std::string_view plain, std::string_view label) const {
  std::string sealed(kNonceBytes + plain.size() + kTagBytes, '\0');
  unsigned char* nonce = as_bytes(sealed);
  randombytes_buf(nonce, kNonceBytes);
  crypto_aead_xchacha20poly1305_ietf_encrypt(nonce + kNonceBytes, nullptr, as_bytes(plain),
                                             plain.size(), as_bytes(label), label.size(), nullptr,
                                             nonce, key_.get());
  return sealed;
}

std::optional<std::string> Sealer::unseal(std::string_view sealed, std::string_view label) const {
  if (sealed.size() < kNonceBytes + kTagBytes) return std::nullopt;
  std::string plain(sealed.size() - kNonceBytes - kTagBytes, '\0');
  if (crypto_aead_xchacha20poly1305_ietf_decrypt(as_bytes(plain), nullptr, nullptr,
                                                 as_bytes(sealed) + kNonceBytes,
                                                 sealed.size() - kNonceBytes, as_bytes(label),
                                                 label.size(), as_bytes(sealed), key_.get()) != 0) {
    return std::nullopt;
  }
  return plain;
}

}  // namespace holdfast::spool
