#include "agent/wire/sign_in.h"

#include "agent/wire/crypto.h"
#include "agent/wire/msgpack.h"

namespace holdfast::wire {
namespace {

constexpr Limits kSignInLimits{.max_bytes = 65536, .max_depth = 8, .max_values = 256};

tl::unexpected<Fault> refusal(Reason reason, std::string detail) {
  return tl::unexpected(Fault{reason, std::move(detail)});
}

tl::unexpected<Fault> too_old() {
  return refusal(Reason::kMasterTooOld,
                 "the master does not speak version 3 of Salt's protocol; it needs Salt 3006.12, "
                 "3007.4, 3008 or later");
}

std::string with_colons(std::string_view hex) {
  std::string text;
  for (size_t i = 0; i < hex.size(); i += 2) text += cat(i == 0 ? "" : ":", hex.substr(i, 2));
  return text;
}

std::string lines_of_pem(std::string_view pem, bool with_markers) {
  std::string lines;
  for (const std::string_view line : split(trim(pem), "\n")) {
    if (with_markers || !line.starts_with("-----")) lines += cat(trim(line), '\n');
  }
  return lines;
}

std::string how_to_trust_a_new_key(const Trust& trust) {
  return cat("If the master's key was really replaced, remove ", trust.pinned_path,
             "; otherwise this is not your master");
}

// Says why the key in an acceptance is not to be believed.
std::optional<std::string> distrust(const PublicKey& key, const Value& load, const Trust& trust,
                                    Signing signing) {
  const std::string_view pem = load["pub_key"].text();
  const auto seen = [&] { return fingerprints_in_words(pem, trust.fingerprint_hash); };
  const bool next = trust.is_next(pem);
  if (!next && !trust.fingerprint.empty() &&
      !has_fingerprint(pem, trust.fingerprint, trust.fingerprint_hash)) {
    return cat("the master's key has the fingerprint ", seen(),
               ", which is not master_finger. Compare with `salt-key -F master` on the master, and "
               "correct master_finger if the key was really replaced");
  }
  const bool pinned = trust.pinned && *trust.pinned == key;
  if (trust.signer) {
    if (load.find("pub_sig") == nullptr) {
      return "verify_master_pubkey_sign is on, but the master does not sign its key. Set "
             "master_sign_pubkey on the master";
    }
    const auto signature = from_base64(load["pub_sig"].text());
    if (pinned && !trust.always_verify_signature && !trust.open_mode) return std::nullopt;
    if (signature && trust.signer->verify(pem, *signature, signing)) return std::nullopt;
    return cat("the master's key, ", seen(),
               ", is not signed by the signing key that this minion has. Copy the master's "
               "master_sign.pub to pki_dir; otherwise this is not your master");
  }
  if (pinned || next || !trust.pinned || trust.open_mode) return std::nullopt;
  return cat("the master's key has changed, to ", seen(), ". ", how_to_trust_a_new_key(trust));
}

// From 3008.7 on a master takes only its own two algorithms, and does not say which they are.
tl::unexpected<Fault> other_algorithm(std::string_view option, const std::string& ours) {
  return refusal(
      Reason::kSignInFailed,
      cat("the master does not take the ", option, ' ', ours, ". Set ", option,
          " here as it is on the master, whose log names it; a FIPS master takes no SHA1"));
}

}  // namespace

Result<Identity> Identity::make(std::string id, const PrivateKey& key, std::string_view public_pem,
                                Algorithms algorithms) {
  const KeyType type = key.public_key().type();
  if (type != algorithms.signing.key_type) {
    return fail("the minion's key is of type ", salt_name(type), ", and key_type is ",
                salt_name(algorithms.signing.key_type),
                ". Set key_type back, or remove minion.pem and accept the new key on the master");
  }
  auto token = type == KeyType::kRsa ? key.sign_x931("salt") : key.sign("salt", algorithms.signing);
  if (!token) return pass_on(token);
  const std::string pem = public_pem.empty() ? key.public_key().pem() : std::string(public_pem);
  return Identity{std::move(id), key, std::string(trim(lines_of_pem(pem, true))), std::move(*token),
                  algorithms};
}

std::string fingerprint(std::string_view pem, std::string_view hash) {
  return with_colons(to_hex(digest(hash, lines_of_pem(pem, false)).value_or("")));
}

std::string fingerprints_in_words(std::string_view pem, std::string_view hash) {
  return cat(fingerprint(pem, hash), " (in early releases of Salt 3008: ",
             with_colons(to_hex(digest(hash, lines_of_pem(pem, true)).value_or(""))), ")");
}

bool Trust::is_next(std::string_view pem) const {
  return !next_fingerprint.empty() && has_fingerprint(pem, next_fingerprint, fingerprint_hash);
}

bool has_fingerprint(std::string_view pem, std::string_view fingerprint, std::string_view hash) {
  std::string wanted = to_lower(trim(fingerprint));
  std::erase(wanted, ':');
  const auto matches = [&](bool with_markers) {
    const auto sum = digest(hash, lines_of_pem(pem, with_markers));
    return sum && to_hex(*sum) == wanted;
  };
  return matches(false) || matches(true);
}

SignIn::SignIn(Identity identity, const std::optional<PublicKey>& pinned, Value autosign_grains)
    : identity_(std::move(identity)),
      nonce_(to_hex(random_bytes(16))),
      challenge_(to_base64(random_bytes(56))) {
  Value load = Value::map({{"cmd", "_auth"},
                           {"id", identity_.id},
                           {"nonce", nonce_},
                           {"enc_algo", salt_name(identity_.algorithms.encryption)},
                           {"sig_algo", salt_name(identity_.algorithms.signing)},
                           {"pub", identity_.public_pem}});
  if (!autosign_grains.is_nil()) load.set("autosign_grains", std::move(autosign_grains));
  const Encryption encryption = identity_.algorithms.encryption;
  if (encryption.exchanges_keys()) {
    offered_ =
        KeyExchange::begin(encryption, identity_.id, nonce_).and_then([&](KeyExchange begun) {
          return exchange_.emplace(std::move(begun))
              .offer(load, identity_.key, identity_.algorithms.signing);
        });
  } else if (pinned) {
    if (auto token = pinned->encrypt(challenge_, encryption.hash)) {
      load.set("token", Value::bytes(std::move(*token)));
      challenged_ = pinned;
    }
  }
  request_ = Value::map({{"enc", "clear"}, {"version", kProtocolVersion}, {"load", load}});
}

tl::expected<Credentials, Fault> SignIn::check(const Value& reply, const Trust& trust) const {
  if (!offered_) return refusal(Reason::kUnsupportedAlgorithm, offered_.error().message);
  const std::string_view unsigned_verdict = reply["load"]["ret"].text();
  if (unsigned_verdict == "bad enc algo") {
    return other_algorithm("encryption_algorithm", salt_name(identity_.algorithms.encryption));
  }
  if (unsigned_verdict == "bad sig algo") {
    return other_algorithm("signing_algorithm", salt_name(identity_.algorithms.signing));
  }
  // Before replies were signed, they came as bare maps.
  if (reply.find("pub_key") != nullptr) return too_old();
  const auto load = unpack(reply["load"].text(), kSignInLimits);
  if (!load || !load->is_map()) {
    return refusal(Reason::kSignInFailed,
                   cat("the master answered the sign-in with ", reply.describe()));
  }
  if ((*load)["nonce"].text() != nonce_) {
    return refusal(Reason::kSignInFailed, "the answer belongs to another sign-in");
  }
  if (load->find("pub_key") == nullptr) return tl::unexpected(explain_refusal(reply, *load, trust));
  return check_acceptance(reply, *load, trust);
}

Fault SignIn::explain_refusal(const Value& reply, const Value& load, const Trust& trust) const {
  // A refusal carries no key, so only the pinned one can vouch for it.
  if (trust.pinned && !trust.signer && !trust.open_mode &&
      !trust.pinned->verify(reply["load"].text(), reply["sig"].text(),
                            identity_.algorithms.signing)) {
    return {Reason::kMasterKeyMismatch,
            cat("the master's key has changed. ", how_to_trust_a_new_key(trust))};
  }
  const std::string id = printable(identity_.id);
  if (load["ret"].text() == "full") {
    return {Reason::kMasterFull, "the master has reached max_minions"};
  }
  if (load["ret"].truthy()) {
    return {
        Reason::kKeyPending,
        cat("the master has not accepted this minion's key yet. On the master: salt-key -a ", id)};
  }
  return {Reason::kKeyRejected,
          cat("the master has rejected this minion's key, or has another for this id. On the "
              "master: salt-key -d ",
              id, ", then accept it again")};
}

tl::expected<KeyExchange::Keys, Fault> SignIn::receive_keys(const Value& load,
                                                            const PublicKey& key) const {
  if (exchange_) {
    auto keys = exchange_->finish(load, key, identity_.algorithms.signing, identity_.public_pem);
    if (!keys) return refusal(Reason::kSignInFailed, keys.error().message);
    return std::move(*keys);
  }
  if (load.find("session") == nullptr) return too_old();
  const auto decrypted = [&](std::string_view field) {
    return identity_.key.decrypt(load[field].text(), identity_.algorithms.encryption.hash)
        .value_or("");
  };
  if (challenged_ && *challenged_ == key &&
      !equal_in_constant_time(decrypted("token"), challenge_)) {
    return refusal(Reason::kMasterKeyMismatch, "the master could not decrypt the sign-in's token");
  }
  const std::string shared = decrypted("aes");
  if (!shared.empty() && key.recover_x931(load["sig"].text()) != to_hex(sha256(shared))) {
    return refusal(Reason::kMasterKeyMismatch, "the shared key is not signed by the master's key");
  }
  // With the master's auth_mode 2, the token follows the key.
  return KeyExchange::Keys{shared.substr(0, shared.find("_|-")), decrypted("session")};
}

tl::expected<Credentials, Fault> SignIn::check_acceptance(const Value& reply, const Value& load,
                                                          const Trust& trust) const {
  const Signing signing = identity_.algorithms.signing;
  const auto key = PublicKey::from_pem(load["pub_key"].text());
  if (!key)
    return refusal(Reason::kSignInFailed,
                   cat("the master's key cannot be read: ", key.error().message));
  if (auto why = distrust(*key, load, trust, signing)) {
    return refusal(Reason::kMasterKeyMismatch, std::move(*why));
  }
  if (!key->verify(reply["load"].text(), reply["sig"].text(), signing)) {
    return refusal(Reason::kMasterKeyMismatch, "the answer is not signed by the key that it names");
  }
  const auto texts = receive_keys(load, *key);
  if (!texts) return pass_on(texts);
  auto shared = SealKey::parse(texts->shared);
  auto session = SealKey::parse(texts->session);
  if (!shared || !session) {
    return refusal(Reason::kSignInFailed, "the keys in the master's answer cannot be decrypted");
  }
  for (const Cipher theirs : {shared->cipher(), session->cipher()}) {
    if (theirs == identity_.algorithms.cipher) continue;
    return refusal(
        Reason::kSignInFailed,
        cat("the master's symmetric_algorithm is ", salt_name(theirs), ", and this minion's ",
            salt_name(identity_.algorithms.cipher), ". Set it the same on both"));
  }
  // The master passes on whatever its config holds, which may be quoted.
  const Value& named_port = load["publish_port"];
  const int64_t port = named_port.as_int().value_or(parse_integer(named_port.text()).value_or(0));
  if (port < 1 || port > UINT16_MAX) {
    return refusal(Reason::kSignInFailed,
                   cat("the master's publish_port is ", named_port.describe()));
  }
  return Credentials{*key, std::string(load["pub_key"].text()), std::move(*shared),
                     std::move(*session), static_cast<uint16_t>(port)};
}

}  // namespace holdfast::wire
