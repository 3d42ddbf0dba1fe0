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

tl::expected<std::string, BadReply> open_pillar(Value reply, std::string_view nonce,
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
  auto opened = key ? key->open(reply.take("pillar").take_text()) : std::nullopt;
  if (!opened) return refuse("cannot be decrypted");
  auto signed_data = unpack_in_place(std::move(*opened));
  if (!signed_data) return refuse(cat("is unreadable: ", signed_data.error().message));
  std::string data = signed_data->take("data").take_text();
  if (!master_key.verify(data, (*signed_data)["sig"].text(), identity.algorithms.signing)) {
    return refuse("is not signed by the master");
  }
  auto content = unpack_in_place(std::move(data));
  if (!content) return refuse(cat("is unreadable: ", content.error().message));
  if ((*content)["key"].text() != reply["key"].text() || (*content)["nonce"].text() != nonce) {
    return refuse("answers another request");
  }
  return pack_in_place(content->take("pillar"));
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
  SealedRequest request{.nonce = to_hex(random_bytes(16))};
  load.set("tok", Value::bytes(identity.token));
  load.set("nonce", request.nonce);
  request.envelope = session.seal_lazily(load);
  request.envelope.prepend(
      pack_up_to(Value::map({{"enc", "aes"},
                             {"version", kProtocolVersion},
                             {"id", identity.id},
                             {"enc_algo", salt_name(identity.algorithms.encryption)},
                             {"sig_algo", salt_name(identity.algorithms.signing)}}),
                 "load", request.envelope.size()));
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

tl::expected<std::string, BadReply> open_reply(Value reply, std::string_view nonce,
                                               const Identity& identity, const SealKey& session,
                                               const PublicKey& master_key) {
  if (reply.find("key") != nullptr) {
    return open_pillar(std::move(reply), nonce, identity, session, master_key);
  }
  if (reply["load"]["cluster_retry"].truthy()) {
    return tl::unexpected(
        BadReply{.detail = "the master has not joined its cluster yet", .deferred = true});
  }
  if (!reply.is_string()) return final_refusal(cat("the master answered ", reply.describe()));
  std::string text = reply.take_text();
  const size_t size = text.size();
  if (auto opened = session.open_in_place(text, nonce)) return std::move(*opened);
  if (text == "bad load") return worth_a_retry("the master answered \"bad load\"");
  if (text.size() != size || !is_utf8(text)) {
    return worth_a_retry("the master's reply cannot be opened");
  }
  return final_refusal(cat("the master answered ", Value(std::move(text)).describe()));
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
