#include "base/address.h"

#include <gtest/gtest.h>

namespace holdfast {
namespace {

std::string host_and_port(std::string_view text) {
  const auto parsed = HostPort::parse(text);
  return parsed ? cat(parsed->host, ' ', parsed->port.value_or(0)) : "refused";
}

TEST(HostPort, ReadsEverySpelling) {
  EXPECT_EQ(host_and_port("salt"), "salt 0");
  EXPECT_EQ(host_and_port(" salt.example.:443 "), "salt.example. 443");
  EXPECT_EQ(host_and_port("192.0.2.1:4506"), "192.0.2.1 4506");
  EXPECT_EQ(host_and_port("::1"), "::1 0");
  EXPECT_EQ(host_and_port("2001:db8::1:4506"), "2001:db8::1:4506 0");
  EXPECT_EQ(host_and_port("[::1]"), "::1 0");
  EXPECT_EQ(host_and_port("[2001:db8::1]:4506"), "2001:db8::1 4506");
}

TEST(HostPort, RefusesTheRest) {
  for (const char* text : {"", ":4506", "salt:", "salt:0", "salt:65536", "salt:http", "a b", "a..b",
                           "[", "[::1", "[salt]", "[::1]4506", "tcp://salt:4506"}) {
    EXPECT_EQ(host_and_port(text), "refused") << text;
  }
}

TEST(Endpoint, SurvivesTheKernelsForm) {
  for (const char* text : {"192.0.2.1", "2001:db8::1", "fe80::1%3"}) {
    const Endpoint endpoint{IpAddress::parse(text).value_or(IpAddress()), 4506};
    const sockaddr_storage storage = endpoint.to_sockaddr();
    EXPECT_EQ(Endpoint::from_sockaddr(reinterpret_cast<const sockaddr*>(&storage)), endpoint);
    EXPECT_EQ(endpoint.address.to_string(), text);
  }
  EXPECT_EQ((Endpoint{IpAddress::parse("::1").value_or(IpAddress()), 80}.to_string()), "[::1]:80");
}

}  // namespace
}  // namespace holdfast
