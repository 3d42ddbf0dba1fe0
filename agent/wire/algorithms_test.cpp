// That a real master agrees with each of these is for the scenarios to show.
#include "agent/wire/algorithms.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "agent/wire/crypto.h"
#include "agent/wire/messages.h"
#include "agent/wire/request_size.h"
#include "agent/wire/support.h"

namespace holdfast::wire {
namespace {

using testing::HasSubstr;

constexpr std::array kSigningNames{"PKCS1v15-SHA1",   "PKCS1v15-SHA224", "PKCS1v15-SHA256",
                                   "PKCS1v15-SHA384", "PKCS1v15-SHA512", "PSS-SHA256",
                                   "PSS-SHA384",      "PSS-SHA512",      "Ed25519-NONE",
                                   "MLDSA44-NONE",    "MLDSA65-NONE",    "MLDSA87-NONE"};

Result<PrivateKey> key_of_type(KeyType type) {
  static const Result<PrivateKey> kRsa = PrivateKey::generate(1536);
  return type == KeyType::kRsa ? kRsa : PrivateKey::generate(0, type);
}

Value publish_signed(const Value& name, const std::string& signature) {
  return Value::map({{"load", "sealed"}, {"sig", signature}, {"sig_algo", name}});
}

TEST(Algorithms, ASignaturePassesUnderItsOwnNameAloneOrOpenSslIsBlamed) {
  for (const char* name : kSigningNames) {
    SCOPED_TRACE(name);
    const Signing signing = signing_named(name).value();
    EXPECT_EQ(salt_name(signing), name);
    const Result<PrivateKey> key = key_of_type(signing.key_type);
    ASSERT_EQ(key.has_value(), check_support(signing, "").has_value());
    if (!key) {
      EXPECT_GT(signing.key_type, KeyType::kEd25519);
      const PublicKey master = key_of_type(KeyType::kRsa)->public_key();
      const BadPublish bad = verify_publish(publish_signed(name, "x"), master, true).error();
      EXPECT_EQ(bad.fault.reason, Reason::kUnsupportedAlgorithm);
      EXPECT_THAT(bad.fault.detail, testing::AllOf(HasSubstr(name), HasSubstr("OpenSSL 3.5")));
      continue;
    }
    const std::string signature = PrivateKey::from_pem(key->pem())->sign("sealed", signing).value();
    const PublicKey master = PublicKey::from_pem(key->public_key().pem()).value();
    EXPECT_FALSE(master.verify("other", signature, signing));
    for (const std::string_view claimed : kSigningNames) {
      EXPECT_EQ(verify_publish(publish_signed(claimed, signature), master, true).has_value(),
                claimed == name)
          << claimed;
    }
  }
}

TEST(Algorithms, AnUnknownNameIsNotTakenForSha1) {
  const PrivateKey key = key_of_type(KeyType::kRsa).value();
  const std::string signature = key.sign("sealed", Hash::kSha1).value();
  for (const Value& name : {Value("PKCS1v15-SHA3"), Value(""), Value(1), Value()}) {
    const auto verified = verify_publish(publish_signed(name, signature), key.public_key(), true);
    ASSERT_FALSE(verified);
    EXPECT_EQ(verified.error().fault.reason, Reason::kUnsupportedAlgorithm);
    EXPECT_TRUE(verified.error().lasting);
  }
}

TEST(Algorithms, OaepOpensWithItsOwnHashAlone) {
  const PrivateKey key = key_of_type(KeyType::kRsa).value();
  constexpr std::array kNames{"OAEP-SHA1", "OAEP-SHA224", "OAEP-SHA256", "OAEP-SHA384",
                              "OAEP-SHA512"};
  for (const std::string_view name : kNames) {
    const Encryption encryption = encryption_named(name).value();
    EXPECT_TRUE(check_support(encryption));
    const std::string sent = key.public_key().encrypt("key", encryption.hash).value();
    for (const char* tried : kNames) {
      EXPECT_EQ(key.decrypt(sent, encryption_named(tried).value().hash) == "key", tried == name);
    }
  }
}

TEST(Algorithms, AnMlDsaKeyIsReadOrOpenSslIsBlamed) {
  using namespace std::string_view_literals;
  const auto key = PrivateKey::from_pem(to_pem(
      "PRIVATE KEY",
      cat("\x30\x34\x02\x01\x00\x30\x0B\x06\x09\x60\x86\x48\x01\x65\x03\x04\x03\x13\x04\x22\x80\x20"sv,
          random_bytes(32))));
  if (check_support({Hash::kNone, KeyType::kMlDsa87}, "")) {
    EXPECT_EQ(key.value().public_key().type(), KeyType::kMlDsa87);
  } else {
    ASSERT_FALSE(key);
    EXPECT_EQ(key.error().code, ENOTSUP);
    EXPECT_THAT(key.error().message, HasSubstr("mldsa87"));
  }
}

TEST(Algorithms, AKeyOfAnotherTypeThanTheConfigsIsNamed) {
  const auto identity = Identity::make("web1", key_of_type(KeyType::kEd25519).value(), "", {});
  ASSERT_FALSE(identity);
  EXPECT_THAT(identity.error().message, HasSubstr("of type ed25519, and key_type is rsa"));
}

TEST(Algorithms, AKeyExchangeNeedsTheMastersSignatureAndASoundKey) {
  const Signing signing = signing_named("Ed25519-NONE").value();
  const PrivateKey master = key_of_type(KeyType::kEd25519).value();
  const auto exchange =
      KeyExchange::begin(encryption_named("X25519-HKDF-SHA256").value(), "id", "nonce").value();
  const auto outcome = [&](const std::string& answer, const PrivateKey& signer) {
    const std::string covered =
        cat("X25519-HKDF-SHA256||id||nonce||", answer, "||", sha256(""), "||", sha256(""));
    const Value load =
        Value::map({{"master_ephemeral", answer},
                    {"master_ephemeral_sig", signer.sign(covered, signing).value()}});
    const auto keys = exchange.finish(load, master.public_key(), signing, "");
    return keys ? "keys: " + keys->shared : keys.error().message;
  };
  EXPECT_EQ(outcome(random_bytes(32), master), "keys: ");
  EXPECT_THAT(outcome(random_bytes(32), key_of_type(KeyType::kEd25519).value()),
              HasSubstr("not signed"));
  EXPECT_THAT(outcome(std::string(32, '\0'), master), HasSubstr("gives no key"));
  EXPECT_THAT(outcome(random_bytes(33), master), HasSubstr("gives no key"));
  EXPECT_THAT(outcome("short", master), HasSubstr("does not answer"));
}

TEST(RequestSize, EachLimitOfAStrictMasterIsSeenAtAnyDepth) {
  const auto fits = [](Value inner) {
    Value load;
    load.set("return", std::move(inner));
    return fits_every_master(shape_of(load));
  };
  EXPECT_TRUE(fits(std::string(kStrictMasterBytes - 13, 'x')));
  EXPECT_FALSE(fits(std::string(kStrictMasterBytes - 12, 'x')));
  EXPECT_TRUE(fits(Value::List(kStrictMasterItems)));
  EXPECT_FALSE(fits(Value::List(kStrictMasterItems + 1)));
  EXPECT_FALSE(fits(Value::Map(kStrictMasterItems + 1)));
}

}  // namespace
}  // namespace holdfast::wire
