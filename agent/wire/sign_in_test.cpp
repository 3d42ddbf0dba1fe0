// Forged and altered answers. That real masters' answers pass is for the scenarios to show.
#include "agent/wire/sign_in.h"

#include <gtest/gtest.h>

#include "agent/wire/crypto.h"
#include "agent/wire/messages.h"

namespace holdfast::wire {
namespace {

const PrivateKey& test_key(size_t index) {
  static const std::array kKeys = {PrivateKey::generate(1024).value(),
                                   PrivateKey::generate(1024).value(),
                                   PrivateKey::generate(1024).value()};
  return kKeys.at(index);
}

class SignInTest : public testing::Test {
 protected:
  [[nodiscard]] Value encrypted(std::string_view text) const {
    return identity.key.public_key().encrypt(text, Hash::kSha1).value();
  }

  [[nodiscard]] Value acceptance(const PrivateKey& key) const {
    const Value& asked = sign_in.request()["load"];
    Value load = Value::map({{"pub_key", key.public_key().pem()},
                             {"publish_port", 4505},
                             {"aes", encrypted(shared)},
                             {"session", encrypted(session)},
                             {"sig", key.sign_x931(to_hex(sha256(shared))).value()},
                             {"nonce", asked["nonce"]}});
    if (const auto token = key.decrypt(asked["token"].text(), Hash::kSha1))
      load.set("token", encrypted(*token));
    return load;
  }

  [[nodiscard]] std::string_view verdict(const Value& load, const PrivateKey& signer) const {
    const Value reply =
        Value::map({{"load", pack(load)}, {"sig", signer.sign(pack(load), Hash::kSha1).value()}});
    const auto checked = sign_in.check(reply, trust);
    return checked ? "accepted" : name_of(checked.error().reason);
  }

  [[nodiscard]] std::string_view verdict_with(std::string_view field, Value value) const {
    Value load = acceptance(master);
    value.is_nil() ? void(load.take(field)) : load.set(field, std::move(value));
    return verdict(load, master);
  }

  const PrivateKey& master = test_key(0);
  const PrivateKey& stranger = test_key(1);
  const Identity identity = Identity::make("web1", test_key(2), "", {}).value();
  const std::string shared = to_base64(random_bytes(56));
  const std::string session = to_base64(random_bytes(56));
  Trust trust{.pinned = master.public_key()};
  const SignIn sign_in{identity, trust.pinned};
};

TEST_F(SignInTest, EachProofInAnAcceptanceIsChecked) {
  EXPECT_EQ(verdict(acceptance(master), master), "accepted");
  EXPECT_EQ(verdict(acceptance(master), stranger), "master_key_mismatch");
  EXPECT_EQ(verdict(acceptance(stranger), stranger), "master_key_mismatch");
  EXPECT_EQ(verdict_with("nonce", "of an earlier sign-in"), "sign_in_failed");
  EXPECT_EQ(verdict_with("token", {}), "master_key_mismatch");
  EXPECT_EQ(verdict_with("sig", master.sign_x931("another key").value()), "master_key_mismatch");
  EXPECT_EQ(verdict_with("aes", "garbage"), "sign_in_failed");
  EXPECT_EQ(verdict_with("pub_key", "garbage"), "sign_in_failed");
  EXPECT_EQ(verdict_with("publish_port", 70000), "sign_in_failed");
  EXPECT_EQ(verdict_with("publish_port", "4505"), "accepted");
}

TEST_F(SignInTest, AKeyOfAnotherCipherIsRefused) {
  EXPECT_EQ(verdict_with("session", encrypted(to_base64(random_bytes(32)))), "sign_in_failed");
}

TEST_F(SignInTest, AMasterWithoutSessionKeysIsToldWhichReleaseItNeeds) {
  EXPECT_EQ(verdict_with("session", {}), "master_too_old");
  const auto checked = sign_in.check(acceptance(master), trust);
  ASSERT_FALSE(checked);
  EXPECT_NE(checked.error().detail.find("3006.12"), std::string::npos);
}

TEST_F(SignInTest, RefusalsAreToldApartAndMustComeFromTheMaster) {
  const auto refusal = [this](Value ret) {
    return Value::map({{"ret", std::move(ret)}, {"nonce", sign_in.request()["load"]["nonce"]}});
  };
  EXPECT_EQ(verdict(refusal(true), master), "key_pending");
  EXPECT_EQ(verdict(refusal(false), master), "key_rejected");
  EXPECT_EQ(verdict(refusal("full"), master), "master_full");
  EXPECT_EQ(verdict(refusal(false), stranger), "master_key_mismatch");
}

TEST_F(SignInTest, OnlyTheSignersWordReplacesAPinnedKey) {
  trust.signer = identity.key.public_key();
  const auto signed_by = [this](const PrivateKey& signer) {
    Value load = acceptance(stranger);
    load.set("pub_sig", to_base64(signer.sign(load["pub_key"].text(), Hash::kSha1).value()) + "\n");
    return verdict(load, stranger);
  };
  EXPECT_EQ(signed_by(identity.key), "accepted");
  EXPECT_EQ(signed_by(stranger), "master_key_mismatch");
  EXPECT_EQ(verdict(acceptance(master), master), "master_key_mismatch");
}

TEST_F(SignInTest, TheFingerprintBindsAFirstContactAndOpenModeToo) {
  const std::string pem = master.public_key().pem();
  for (const std::string& spelling : {fingerprint(pem, "sha256"), to_hex(sha256(pem))}) {
    trust = {.fingerprint = spelling, .open_mode = true};
    EXPECT_EQ(verdict(acceptance(master), master), "accepted");
    EXPECT_EQ(verdict(acceptance(stranger), stranger), "master_key_mismatch");
  }
}

TEST_F(SignInTest, AReplyToAnotherRequestIsNotOpened) {
  const SealKey key = SealKey::parse(session).value();
  Value load = Value::map({{"cmd", "_return"}, {"id", "someone else"}});
  const SealedRequest first = seal_request(load, identity, key, WallTime(5s), false);
  SealedRequest second = seal_request(load, identity, key, WallTime(6s), false);
  Value envelope = unpack(second.envelope.take_all()).value();
  const Value sent = unpack(key.open(envelope.take("load").take_text()).value()).value();
  EXPECT_EQ(sent["id"].text(), "web1");
  EXPECT_EQ(sent["ts"].as_int(), 6);

  const Value reply = key.seal(true, first.nonce);
  EXPECT_TRUE(open_reply(reply, first.nonce, identity, key, master.public_key()));
  EXPECT_FALSE(open_reply(reply, second.nonce, identity, key, master.public_key()));
}

TEST_F(SignInTest, APublishMustBeSignedByTheMaster) {
  const auto passes = [this](Value signature, bool allow_sha1) {
    const Value envelope = Value::map({{"load", "sealed"}, {"sig", std::move(signature)}});
    return verify_publish(envelope, master.public_key(), allow_sha1).has_value();
  };
  EXPECT_TRUE(passes(master.sign("sealed", Hash::kSha1).value(), true));
  EXPECT_FALSE(passes(master.sign("sealed", Hash::kSha1).value(), false));
  EXPECT_FALSE(passes(master.sign("other", Hash::kSha1).value(), true));
  EXPECT_FALSE(passes(stranger.sign("sealed", Hash::kSha1).value(), true));
  EXPECT_FALSE(passes({}, true));
}

TEST(Rsa, X931GivesBackTheMessageWhicheverRootIsSent) {
  for (int i = 0; i < 32; ++i) {
    EXPECT_EQ(test_key(0).public_key().recover_x931(test_key(0).sign_x931(cat(i)).value()), cat(i));
  }
  EXPECT_FALSE(test_key(1).public_key().recover_x931(test_key(0).sign_x931("salt").value()));
  EXPECT_FALSE(test_key(0).public_key().recover_x931(""));
}

TEST(Rsa, APemOfTheOtherKindOrCutShortIsRefused) {
  const std::string pem = test_key(0).public_key().pem();
  EXPECT_TRUE(PublicKey::from_pem(pem) ==
              PrivateKey::from_pem(test_key(0).pem()).value().public_key());
  EXPECT_FALSE(PrivateKey::from_pem(pem));
  EXPECT_FALSE(PublicKey::from_pem(pem.substr(0, pem.size() / 2)));
  EXPECT_FALSE(PublicKey::from_pem(""));
}

}  // namespace
}  // namespace holdfast::wire
