#include "agent/link/key_store.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "agent/link/next_key.h"
#include "base/file.h"
#include "base/testing.h"

namespace holdfast::link {
namespace {

using testing::HasSubstr;

class KeyStoreTest : public testing::Test {
 protected:
  // The public key, or the error.
  std::string load() {
    std::string outcome;
    const api::Handle loading = keys.load_identity([&](const KeyStore::IdentityResult& identity) {
      outcome = identity ? identity->public_pem : identity.error().message;
    });
    EXPECT_TRUE(loop.run_until([&] { return !outcome.empty(); }, 60s));
    return outcome;
  }

  io::Loop loop;
  TemporaryDirectory directory;
  KeyStore keys{loop, {.minion_id = "web1", .pki_dir = directory.path(), .key_bits = 1024}};
};

TEST_F(KeyStoreTest, AMissingKeyIsMadeAndThenKept) {
  const std::string first = load();
  EXPECT_EQ(read_file(directory / "minion.pub", 4096), first + "\n");
  EXPECT_EQ(load(), first);
  ASSERT_EQ(unlink((directory / "minion.pem").c_str()), 0);
  EXPECT_THAT(load(), testing::AllOf(HasSubstr("PUBLIC KEY"), testing::Ne(first)));
}

TEST_F(KeyStoreTest, APinThatIsNotOfMasterFingerNoLongerBinds) {
  const auto new_key = [] {
    return wire::PrivateKey::generate(0, wire::KeyType::kEd25519)->public_key().pem();
  };
  const std::string pinned = new_key();
  ASSERT_TRUE(replace_file(directory / "minion_master.pub", pinned, 0600));
  const auto binds_with_finger_of = [&](const std::string& pem) {
    const KeyStore store(
        loop, {.pki_dir = directory.path(), .fingerprint = wire::fingerprint(pem, "sha256")});
    return store.load_trust().value().pinned.has_value();
  };
  EXPECT_TRUE(binds_with_finger_of(pinned));
  EXPECT_FALSE(binds_with_finger_of(new_key()));
}

TEST_F(KeyStoreTest, ANextKeyIsBelievedUntilAnOperatorSaysOtherwise) {
  std::array<std::string, 4> pem;
  for (std::string& one : pem)
    one = wire::PrivateKey::generate(0, wire::KeyType::kEd25519)->public_key().pem();
  const auto finger = [&](size_t n) { return wire::fingerprint(pem.at(n), "sha256"); };
  const auto pin = [&](size_t n) {
    ASSERT_TRUE(replace_file(directory / kPinFile, pem.at(n), 0600));
  };
  KeyOptions options{.pki_dir = directory.path(), .fingerprint = finger(0)};
  const auto believed = [&] {
    const wire::Trust trust = KeyStore(loop, options).load_trust().value();
    return std::pair(trust.fingerprint, trust.next_fingerprint);
  };
  const std::string none;

  EXPECT_FALSE(name_next_key(options, finger(1))) << "nothing is pinned";
  pin(0);
  EXPECT_FALSE(name_next_key(options, finger(1).substr(3)));
  EXPECT_FALSE(name_next_key(options, finger(1) + "\n"));
  ASSERT_TRUE(name_next_key(options, finger(1)));
  EXPECT_EQ(believed(), std::pair(finger(0), finger(1)));
  pin(1);
  EXPECT_EQ(believed(), std::pair(finger(1), none));
  ASSERT_TRUE(name_next_key(options, finger(2)));
  EXPECT_EQ(believed(), std::pair(finger(1), finger(2)));

  pin(3);
  EXPECT_EQ(believed(), std::pair(finger(0), none));
  pin(1);
  options.fingerprint = finger(3);
  EXPECT_EQ(believed(), std::pair(finger(3), none));
}

TEST_F(KeyStoreTest, DamagedFilesAreReportedAndLeftAlone) {
  for (const char* name : {"minion.pem", "minion_master.pub"})
    ASSERT_TRUE(replace_file(directory / name, "", 0600));
  EXPECT_THAT(load(), HasSubstr("minion.pem is damaged"));
  EXPECT_EQ(read_file(directory / "minion.pem", 4096), "");
  const auto trust = keys.load_trust();
  ASSERT_FALSE(trust);
  EXPECT_THAT(trust.error().message, HasSubstr("minion_master.pub is damaged"));
}

}  // namespace
}  // namespace holdfast::link
