#include "agent/wire/messages.h"

#include "agent/wire/crypto.h"
#include "agent/wire/support.h"

namespace holdfast::wire {
namespace {

tl::unexpected<BadReply> final_refusal(std::string detail) {
  return tl::unexpected(BadReply{false, std::move(detail)});
}

tl::unexpected<BadReply> worth_a_retry(std::string detail) {
  return tl::unexpected(BadReply{true, std::move(detail)});
}

tl::expected<std::string, BadReply> open_pillar(const Value& reply, std::string_view nonce,
                                                const Identity& identity, const SealKey& session,
                                                const PublicKey& master_key) {
  const auto refuse = [](std::string_view why) { return final_refusal(cat("the pillar ", why)); };
  const Encryption encryption = identity.algorithms.encryption;
  const auto key_text = encryption.exchanges_keys()
                            ? session.decrypt(reply["key"].text())
                            : identity.key.decrypt(reply["key"].text(), encryption.hash);
  // The master may have changed the session key while it rendered the pillar.
  if (!key_text && encryption.exchanges_keys())
    return worth_a_retry("the pillar cannot be decrypted");
  const auto key = SealKey::parse(key_text.value_or(""));
  const auto opened = key ? key->open(reply["pillar"].text()) : std::nullopt;
  if (!opened) return refuse("cannot be decrypted");
  const auto signed_data = unpack(*opened);
  if (!signed_data) return refuse(cat("is unreadable: ", signed_data.error().message));
  const std::string_view data = (*signed_data)["data"].text();
  if (!master_key.verify(data, (*signed_data)["sig"].text(), identity.algorithms.signing)) {
    return refuse("is not signed by the master");
  }
  const auto content = unpack(data);
  if (!content) return refuse(cat("is unreadable: ", content.error().message));
  if ((*content)["key"].text() != reply["key"].text() || (*content)["nonce"].text() != nonce) {
    return refuse("answers another request");
  }
  return pack((*content)["pillar"]);
}

}  // namespace

SealedRequest seal_request(Value& load, const Identity& identity, const SealKey& session,
                           WallTime now, bool sign_returns) {
  for (const std::string_view field : {"sig", "tok", "nonce"}) load.take(field);
  // A request with no id, or with no ts under a ttl, leaves one of the master's workers stuck.
  load.set("id", identity.id);
  load.set("ts", to_unix_seconds(now));
  if (sign_returns && load["cmd"].text() == "_return") {
    const auto signature =
        identity.key.sign(pack(load, Strings::kByContent), identity.algorithms.signing);
    if (signature) load.set("sig", Value::bytes(*signature));
  }
  SealedRequest request{Value::map({{"enc", "aes"},
                                    {"version", kProtocolVersion},
                                    {"id", identity.id},
                                    {"enc_algo", salt_name(identity.algorithms.encryption)},
                                    {"sig_algo", salt_name(identity.algorithms.signing)}}),
                        to_hex(random_bytes(16))};
  load.set("tok", Value::bytes(identity.token));
  load.set("nonce", request.nonce);
  request.envelope.set("load", Value::bytes(session.seal(load)));
  return request;
}

Value clear_request(Value load) {
  Value envelope = Value::map({{"enc", "clear"}, {"version", kProtocolVersion}});
  envelope.set("load", std::move(load));
  return envelope;
}

Value id_message(const Identity& identity, const SealKey& shared) {
  const Value load = Value::map({{"id", identity.id}, {"tok", Value::bytes(identity.token)}});
  return Value::map(
      {{"enc", "aes"}, {"version", kProtocolVersion}, {"load", Value::bytes(shared.seal(load))}});
}

tl::expected<std::string, BadReply> open_reply(const Value& reply, std::string_view nonce,
                                               const Identity& identity, const SealKey& session,
                                               const PublicKey& master_key) {
  if (reply.find("key") != nullptr) {
    return open_pillar(reply, nonce, identity, session, master_key);
  }
  if (reply["load"]["cluster_retry"].truthy()) {
    return tl::unexpected(
        BadReply{.detail = "the master has not joined its cluster yet", .deferred = true});
  }
  if (auto opened = session.open(reply.text(), nonce)) return std::move(*opened);
  if (reply.text() == "bad load") {
    return worth_a_retry("the master answered \"bad load\"");
  }
  if (!is_utf8(reply.text())) {
    return worth_a_retry("the master's reply cannot be opened");
  }
  return final_refusal(cat("the master answered ", reply.describe()));
}

tl::expected<void, BadPublish> verify_publish(const Value& envelope, const PublicKey& master_key,
                                              bool allow_sha1) {
  const auto lasting = [](Reason reason, std::string why) {
    return tl::unexpected(BadPublish{{reason, std::move(why)}, true});
  };
  if (envelope["sig"].text().empty()) {
    return lasting(Reason::kPublishesDropped,
                   "it is not signed. Turn sign_pub_messages on at the master, or off here");
  }
  // Salt named no algorithm while it had only the one.
  const Value* named = envelope.find("sig_algo");
  const auto signing = named == nullptr ? Signing(Hash::kSha1) : signing_named(named->text());
  if (!signing) {
    return lasting(Reason::kUnsupportedAlgorithm,
                   cat("it is signed with ", envelope["sig_algo"].describe(),
                       ", which holdfast does not know. Upgrade holdfast, or set another "
                       "publish_signing_algorithm on the master"));
  }
  if (signing->hash == Hash::kSha1 && !allow_sha1) {
    return lasting(Reason::kPublishesDropped,
                   "it is signed with SHA-1, which fips_mode forbids. Set the master's "
                   "publish_signing_algorithm to PKCS1v15-SHA224");
  }
  if (master_key.verify(envelope["load"].text(), envelope["sig"].text(), *signing)) return {};
  if (const auto usable = check_support(*signing, "publish_signing_algorithm"); !usable) {
    return lasting(Reason::kUnsupportedAlgorithm, usable.error().message);
  }
  return tl::unexpected(
      BadPublish{{Reason::kPublishesDropped,
                  "it is not signed by the master that this minion signed in to. Does a load "
                  "balancer send the two ports to different masters?"}});
}

}  // namespace holdfast::wire
