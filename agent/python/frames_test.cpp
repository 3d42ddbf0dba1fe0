#include "agent/python/frames.h"

#include <gtest/gtest.h>

namespace holdfast::python {
namespace {

TEST(Frames, ComeOutWholeHoweverTheyArrive) {
  const std::vector<std::string> bodies = {"one", "", std::string(70000, '\xff')};
  std::string stream;
  for (const std::string& body : bodies) stream += frame(body);
  for (const size_t step : {size_t{1}, size_t{5}, stream.size()}) {
    FrameSplitter splitter;
    std::vector<std::string> split;
    for (size_t at = 0; at < stream.size(); at += step) {
      splitter.feed(std::string_view(stream).substr(at, step));
      while (const auto body = splitter.next().value()) split.push_back(*body);
    }
    EXPECT_EQ(split, bodies) << step;
  }
}

TEST(Frames, OneOverTheLimitIsRefusedByItsLengthAlone) {
  FrameSplitter splitter(3);
  splitter.feed(frame("four").substr(0, 4));
  EXPECT_EQ(splitter.next().error().message, "a message of 4 bytes is over the limit of 3");
}

}  // namespace
}  // namespace holdfast::python
