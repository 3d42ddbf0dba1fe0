#include "agent/spool/sealer.h"

#include <endian.h>
#include <sodium.h>

#include <array>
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
constexpr std::size_t kCipherBlockBytes = 64;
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

void add_padded(crypto_onetimeauth_poly1305_state& mac, std::string_view bytes) {
  static constexpr std::array<unsigned char, 16> kZeros{};
  crypto_onetimeauth_poly1305_update(&mac, as_bytes(bytes), bytes.size());
  crypto_onetimeauth_poly1305_update(&mac, kZeros.data(), -bytes.size() % kZeros.size());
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

// libsodium has XChaCha20-Poly1305 only for a whole message. This is the same, piece by piece, from
// its two halves as RFC 8439 joins them; and unseal() is libsodium's own.
Source Sealer::seal(Source plain, std::string_view label) const {
  static_assert(Source::kPieceBytes % kCipherBlockBytes == 0);
  std::string nonce(kNonceBytes, '\0');
  randombytes_buf(nonce.data(), nonce.size());
  std::array<unsigned char, crypto_onetimeauth_poly1305_KEYBYTES> mac_key{};
  crypto_stream_xchacha20(mac_key.data(), mac_key.size(), as_bytes(nonce), key_.get());
  crypto_onetimeauth_poly1305_state mac;
  crypto_onetimeauth_poly1305_init(&mac, mac_key.data());
  sodium_memzero(mac_key.data(), mac_key.size());
  add_padded(mac, label);
  const std::array<std::uint64_t, 2> sizes{htole64(label.size()), htole64(plain.size())};
  const std::size_t size = plain.size() + kTagBytes;
  Source sealed(size, [plain = std::move(plain), key = key_.get(), nonce, mac, sizes,
                       block = std::uint64_t{1}]() mutable {
    std::string piece = plain.take_piece();
    crypto_stream_xchacha20_xor_ic(as_bytes(piece), as_bytes(piece), piece.size(), as_bytes(nonce),
                                   block, key);
    block += piece.size() / kCipherBlockBytes;
    add_padded(mac, piece);
    if (!plain.empty()) return piece;
    add_padded(mac, {reinterpret_cast<const char*>(sizes.data()), sizeof sizes});
    std::string tag(kTagBytes, '\0');
    crypto_onetimeauth_poly1305_final(&mac, as_bytes(tag));
    return piece + tag;
  });
  sealed.prepend(nonce);
  return sealed;
}

std::optional<std::string> Sealer::unseal(std::string sealed, std::string_view label) const {
  if (sealed.size() < kNonceBytes + kTagBytes) return std::nullopt;
  unsigned char* text = as_bytes(sealed) + kNonceBytes;
  if (crypto_aead_xchacha20poly1305_ietf_decrypt(text, nullptr, nullptr, text,
                                                 sealed.size() - kNonceBytes, as_bytes(label),
                                                 label.size(), as_bytes(sealed), key_.get()) != 0) {
    return std::nullopt;
  }
  sealed.resize(sealed.size() - kTagBytes);
  sealed.erase(0, kNonceBytes);
  return sealed;
}

}  // namespace holdfast::spool
