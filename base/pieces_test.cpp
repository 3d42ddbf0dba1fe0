#include "base/pieces.h"

#include <gtest/gtest.h>

namespace holdfast {
namespace {

TEST(Source, GivesWholePiecesWhateverItsMakerGives) {
  for (const size_t step : {size_t{1000}, Source::kPieceBytes, size_t{100'000}}) {
    std::string expected = "head";
    for (char letter = 'a'; letter < 'd'; ++letter) expected.append(step, letter);
    Source source(3 * step, [step, letter = 'a']() mutable { return std::string(step, letter++); });
    source.prepend("head");
    std::string taken;
    while (!source.empty()) {
      const size_t left = source.size();
      const std::string piece = source.take_piece();
      ASSERT_EQ(piece.size(), std::min(left, Source::kPieceBytes));
      taken += piece;
    }
    EXPECT_EQ(taken, expected);
  }
}

TEST(ReadBuffer, ALargeMessageIsTakenInTheMemoryThatItArrivedIn) {
  constexpr size_t kSize = 1'000'000;
  ReadBuffer buffer;
  buffer.append(std::string(Source::kPieceBytes, 'x'));
  buffer.wait_for(kSize);
  const char* place = buffer.unread().data();
  buffer.append(std::string(kSize - Source::kPieceBytes, 'x') + "next");
  const std::string message = buffer.take(kSize);
  EXPECT_TRUE(message.data() == place);
  EXPECT_EQ(message, std::string(kSize, 'x'));
  EXPECT_EQ(buffer.take(1), "n");
  EXPECT_EQ(buffer.take(3), "ext");
  EXPECT_EQ(buffer.unread(), "");
}

}  // namespace
}  // namespace holdfast
