// For tests: a master's side of Salt's cryptography, at its default algorithms.
#pragma once

#include <optional>
#include <string>

#include "agent/wire/crypto.h"
#include "agent/wire/messages.h"

namespace holdfast::link {

class ScriptedKeys {
 public:
  // Made once, and small, because making a key is slow.
  static const wire::PrivateKey& minion_key() {
    static const wire::PrivateKey kKey = wire::PrivateKey::generate(1024).value();
    return kKey;
  }

  void rotate_shared() { shared_ = new_secret(); }
  void rotate_session() { session_ = new_secret(); }

  [[nodiscard]] Value accept(const Value& sign_in, uint16_t publish_port) const {
    const auto encrypted = [](std::string_view text) {
      return Value::bytes(minion_key().public_key().encrypt(text, kHash).value());
    };
    const std::string digest = to_hex(wire::sha256(shared_));
    Value load = Value::map({{"pub_key", master_key().public_key().pem()},
                             {"publish_port", publish_port},
                             {"aes", encrypted(shared_)},
                             {"session", encrypted(session_)},
                             {"sig", Value::bytes(master_key().sign_x931(digest).value())},
                             {"nonce", sign_in["nonce"]}});
    if (const auto token = master_key().decrypt(sign_in["token"].text(), kHash))
      load.set("token", encrypted(*token));
    return signed_envelope("clear", wire::pack(load));
  }

  // Nothing if another session's key sealed it.
  [[nodiscard]] std::optional<Value> open_request(const Value& envelope) const {
    const auto packed = key_of(session_).open(std::string(envelope["load"].text()));
    return packed ? std::optional(wire::unpack(*packed).value()) : std::nullopt;
  }

  [[nodiscard]] Value seal_reply(const Value& request, const Value& reply) const {
    return Value::bytes(key_of(session_).seal(reply, request["nonce"].text()));
  }

  [[nodiscard]] Value seal_publish(const Value& load) const {
    return signed_envelope("aes", key_of(shared_).seal(load));
  }

 private:
  static constexpr wire::Hash kHash = wire::Hash::kSha1;

  static const wire::PrivateKey& master_key() {
    static const wire::PrivateKey kKey = wire::PrivateKey::generate(1024).value();
    return kKey;
  }

  static std::string new_secret() { return wire::to_base64(wire::random_bytes(56)); }

  static wire::SealKey key_of(const std::string& secret) {
    const auto key = wire::SealKey::parse(secret);
    HOLDFAST_CHECK(key.has_value());
    return *key;
  }

  static Value signed_envelope(std::string_view kind, const std::string& load) {
    return Value::map({{"enc", kind},
                       {"load", Value::bytes(load)},
                       {"sig", Value::bytes(master_key().sign(load, kHash).value())},
                       {"sig_algo", "PKCS1v15-SHA1"}});
  }

  std::string shared_ = new_secret();
  std::string session_ = new_secret();
};

}  // namespace holdfast::link
