#include "agent/wire/http.h"

#include <gtest/gtest.h>

namespace holdfast::wire {
namespace {

TEST(Http, AsksForATunnel) {
  EXPECT_EQ(connect_request(authority("salt.example", 4506), ""),
            "CONNECT salt.example:4506 HTTP/1.1\r\nHost: salt.example:4506\r\n\r\n");
  EXPECT_EQ(connect_request(authority("fe80::1%eth0", 1), "a:b\r\n"),
            "CONNECT [fe80::1]:1 HTTP/1.1\r\nHost: [fe80::1]:1\r\n"
            "Proxy-Authorization: Basic YTpiDQo=\r\n\r\n");
  const std::string request = connect_request("a:1", std::string(300, 'x'));
  EXPECT_EQ(split(request, "\n").size(), 5U);
}

TEST(Http, LeavesWhatFollowsTheHeadHoweverItIsCut) {
  for (const std::string_view head : {"HTTP/1.0 200 OK\r\nVia: x\r\n\r\n", "HTTP/1.1 200\n\n"}) {
    const std::string stream = cat(head, "\r\nrest");
    for (size_t cut = 0; cut < head.size(); ++cut) {
      ResponseHead reader;
      std::string_view first = std::string_view(stream).substr(0, cut);
      std::string_view second = std::string_view(stream).substr(cut);
      EXPECT_EQ(reader.read(first).value(), std::nullopt);
      EXPECT_EQ(reader.read(second).value(), 200);
      EXPECT_EQ(second, "\r\nrest");
    }
  }
}

TEST(Http, RefusesAStrangerAtOnceAndAnEndlessHead) {
  const std::string endless = "HTTP/1.1 200 " + std::string(ResponseHead::kMostBytes, 'x');
  for (std::string_view bytes : {"\xFF", "S", "HTTP/2", "HTTP/1.1 2\n", endless.c_str()}) {
    EXPECT_FALSE(ResponseHead().read(bytes));
  }
}

}  // namespace
}  // namespace holdfast::wire
