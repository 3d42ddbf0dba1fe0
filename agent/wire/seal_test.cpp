#include "agent/wire/seal.h"

#include <gtest/gtest.h>

#include "agent/wire/crypto.h"
#include "agent/wire/msgpack.h"
#include "agent/wire/serial_window.h"

namespace holdfast::wire {
namespace {

// The parameter is the key's length, which tells the cipher.
class EachCipher : public testing::TestWithParam<size_t> {
 protected:
  static SealKey new_seal_key() {
    return SealKey::parse(to_base64(random_bytes(GetParam()))).value();
  }
};
INSTANTIATE_TEST_SUITE_P(Seal, EachCipher, testing::Values(56, 32));

TEST_P(EachCipher, OpensOnlyWithItsKeyAndNonce) {
  const SealKey key = new_seal_key();
  for (size_t size = 0; size < 40; ++size) {
    const Value content = std::string(size, 'x');
    EXPECT_EQ(key.open(key.seal(content, "nonce"), "nonce"), pack(content));
  }
  EXPECT_FALSE(key.open(key.seal("x", "nonce"), "other"));
  EXPECT_FALSE(new_seal_key().open(key.seal("x")));
}

TEST_P(EachCipher, AnyChangedOrMissingByteIsNoticed) {
  const SealKey key = new_seal_key();
  const std::string sealed = key.seal("some content of two blocks");
  for (size_t i = 0; i < sealed.size(); ++i) {
    std::string changed = sealed;
    changed[i] = static_cast<char>(changed[i] ^ 1);
    EXPECT_FALSE(key.open(changed)) << i;
    EXPECT_FALSE(key.open(sealed.substr(0, i))) << i;
  }
}

TEST_P(EachCipher, SealsAcrossPiecesAndLeavesAnotherKeysMessageAsItWas) {
  const SealKey key = new_seal_key();
  for (size_t size = Source::kPieceBytes - 40; size < Source::kPieceBytes + 8; ++size) {
    const Value content = unpack_in_place(pack(random_bytes(size))).value();
    std::string sealed = key.seal(content);
    ASSERT_FALSE(new_seal_key().open_in_place(sealed));
    ASSERT_EQ(key.open_in_place(sealed), pack(content));
  }
}

TEST(Seal, AKeyOfNeitherCiphersLengthIsRefused) {
  EXPECT_FALSE(SealKey::parse(to_base64(random_bytes(55))));
  EXPECT_FALSE(SealKey::parse(to_base64(random_bytes(57))));
}

TEST(SerialWindow, AdmitsEachSerialOnceInAnyOrder) {
  SerialWindow window;
  for (const uint64_t serial : {5U, 3U, 9U, 4U}) EXPECT_TRUE(window.admit("key", serial));
  for (const uint64_t serial : {5U, 3U, 9U, 4U}) EXPECT_FALSE(window.admit("key", serial));
  EXPECT_TRUE(window.admit("next key", 3));
  EXPECT_FALSE(window.admit("key", 3));
}

TEST(SerialWindow, RefusesWhatIsTooFarBehindToTell) {
  SerialWindow window;
  EXPECT_TRUE(window.admit("key", SerialWindow::kWidth + 1));
  EXPECT_TRUE(window.admit("key", 2));
  EXPECT_FALSE(window.admit("key", 1));
  EXPECT_TRUE(window.admit("key", UINT64_MAX));
}

}  // namespace
}  // namespace holdfast::wire
