#include "agent/link/key_store.h"

#include "agent/link/next_key.h"
#include "agent/wire/crypto.h"
#include "agent/wire/support.h"
#include "base/file.h"
#include "base/log.h"

namespace holdfast::link {
namespace {

constexpr size_t kLargestKeyFile = 65536;

tl::unexpected<Error> unreadable_key(const std::string& path, const Error& error,
                                     std::string_view remedy) {
  if (error.code == ENOTSUP) return tl::unexpected(Error{cat(path, ": ", error.message), ENOTSUP});
  return fail(path, " is damaged: ", error.message, ". ", remedy);
}

Result<std::optional<wire::PublicKey>> public_key_in(const std::string& path,
                                                     const Result<std::string>& pem) {
  if (!pem && pem.error().code == ENOENT) return std::nullopt;
  if (!pem) return pass_on(pem);
  auto key = wire::PublicKey::from_pem(*pem);
  if (!key) return unreadable_key(path, key.error(), "Restore it, or remove it");
  return std::move(*key);
}

Result<> make_key_pair(const std::string& private_path, const std::string& public_path,
                       unsigned bits, wire::KeyType type) {
  if (auto made = make_directories(parent_directory(private_path), 0700); !made) return made;
  const auto key = wire::PrivateKey::generate(bits, type);
  if (!key) return pass_on(key);
  const auto created = create_file(private_path, key->pem(), 0400);
  // salt-call may have made one meanwhile, and may have sent it to the master already.
  if (!created) return created.error().code == EEXIST ? Result<>() : created;
  log::info("Made a new minion key: ", private_path);
  return replace_file(public_path, key->public_key().pem(), 0644);
}

}  // namespace

KeyStore::KeyStore(io::Loop& loop, KeyOptions options)
    : options_(std::move(options)),
      mailbox_(loop),
      files_(read_files(options_)),
      patience_(loop, [this] { finish_loading(read_identity()); }) {}

KeyStore::Files KeyStore::read_files(const KeyOptions& options) {
  const auto read = [&options](std::string_view name) {
    return read_file(options.path_of(name), kLargestKeyFile);
  };
  return {read(kPrivateFile), read(kPublicFile), read(kPinFile), read(options.signer_name + ".pub"),
          read(kNextKeyFile)};
}

api::Handle KeyStore::load_identity(std::function<void(const IdentityResult&)> done) {
  if (!reading_) read_again(false);
  if (files_.private_key && !patience_.running()) patience_.start(kReadPatience);
  return waiting_.subscribe(std::move(done));
}

void KeyStore::read_again(bool make_key) {
  reading_ = true;
  const auto files = std::make_shared<Files>();
  mailbox_.run_off_loop(
      [files, make_key, options = options_, private_path = options_.path_of(kPrivateFile),
       public_path = options_.path_of(kPublicFile)] {
        const Result<> made = make_key ? make_key_pair(private_path, public_path, options.key_bits,
                                                       options.algorithms.signing.key_type)
                                       : Result<>();
        *files = read_files(options);
        if (!made) files->private_key = pass_on(made);
      },
      [this, files, make_key, pins_before = pins_written_] {
        reading_ = false;
        patience_.stop();
        // The read may have come before that write.
        if (pins_written_ != pins_before) files->pin = files_.pin;
        files_ = std::move(*files);
        const IdentityResult found = read_identity();
        const bool missing = !found && found.error().code == ENOENT;
        missing && !make_key && !options_.read_only ? read_again(true) : finish_loading(found);
      });
}

void KeyStore::finish_loading(const IdentityResult& result) {
  std::exchange(waiting_, {}).fire(result);
}

KeyStore::IdentityResult KeyStore::read_identity() {
  if (!identity_) {
    // First, so that no key is made, or called damaged, for what cannot work anyway.
    if (const auto usable = wire::check_support(options_.algorithms); !usable)
      return pass_on(usable);
  }
  const std::string path = options_.path_of(kPrivateFile);
  const Result<std::string>& pem = files_.private_key;
  if (!pem) return pass_on(pem);
  std::string pem_digest = wire::sha256(*pem);
  if (identity_ && pem_digest == identity_digest_) return *identity_;

  const auto key = wire::PrivateKey::from_pem(*pem);
  if (!key) {
    return unreadable_key(path, key.error(),
                          "Restore it, or remove it and accept the new key on the master");
  }
  // The master compares texts, so the file's own is sent as long as it is this key's.
  std::string public_pem = files_.public_key.value_or("");
  if (wire::PublicKey::from_pem(public_pem) != key->public_key()) {
    public_pem = key->public_key().pem();
    if (!options_.read_only) {
      mailbox_.run_off_loop([public_path = options_.path_of(kPublicFile), public_pem] {
        const auto written = replace_file(public_path, public_pem, 0644);
        if (!written) log::warning(written.error().message);
      });
    }
  }
  IdentityResult made =
      wire::Identity::make(options_.minion_id, *key, public_pem, options_.algorithms);
  if (made) {
    identity_ = *made;
    identity_digest_ = std::move(pem_digest);
  }
  return made;
}

Result<wire::Trust> KeyStore::load_trust() const {
  wire::Trust trust{.pinned = unwritten_pin_,
                    .pinned_path = options_.path_of(kPinFile),
                    .always_verify_signature = options_.always_verify_signature,
                    .fingerprint = options_.fingerprint,
                    .fingerprint_hash = options_.fingerprint_hash,
                    .open_mode = options_.open_mode};
  if (!trust.pinned) {
    auto pinned = public_key_in(trust.pinned_path, files_.pin);
    if (!pinned) return pass_on(pinned);
    trust.pinned = std::move(*pinned);
  }
  trust_next_key(files_.next_key.value_or(""), trust);
  // master_finger outranks the pin: setting a new one is how an operator replaces the key.
  if (trust.pinned && !trust.fingerprint.empty() &&
      !wire::has_fingerprint(trust.pinned->pem(), trust.fingerprint, trust.fingerprint_hash)) {
    trust.pinned.reset();
  }
  if (!options_.signer_name.empty()) {
    const std::string path = options_.path_of(options_.signer_name + ".pub");
    auto signer = public_key_in(path, files_.signer);
    if (!signer) return pass_on(signer);
    if (!*signer)
      return fail("verify_master_pubkey_sign needs ", path, "; copy it from the master");
    trust.signer = std::move(*signer);
  }
  return trust;
}

void KeyStore::pin(const wire::Credentials& credentials, const wire::Trust& trust) {
  const bool pinned = trust.pinned == credentials.master_key;
  if (options_.read_only || (pinned && !unwritten_pin_)) return;
  // open_mode believes any key, but only a signature or our own word lets one replace another.
  if (trust.pinned && !pinned && !trust.signer && !trust.is_next(credentials.master_pem)) return;
  unwritten_pin_ = credentials.master_key;
  const auto written = std::make_shared<Result<>>();
  mailbox_.run_off_loop(
      [written, path = trust.pinned_path, pem = credentials.master_pem] {
        *written = replace_file(path, pem, 0644);
      },
      [this, written, key = credentials.master_key, pem = credentials.master_pem] {
        if (!*written) {
          log::error("The master's key is pinned in memory only: ", written->error().message);
        } else if (unwritten_pin_ == key) {
          unwritten_pin_.reset();
          files_.pin = pem;
          ++pins_written_;
          if (on_pinned_) on_pinned_();
        }
      });
}

}  // namespace holdfast::link
