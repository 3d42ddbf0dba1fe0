#include "resolver/local_files.h"

#include <gmock/gmock.h>

namespace holdfast::resolver {
namespace {

std::string listed(std::string_view hosts, std::string_view name) {
  std::vector<std::string> texts;
  for (const IpAddress& address : find_in_hosts(hosts, name)) texts.push_back(address.to_string());
  return join(texts, " ");
}

TEST(HostsFile, FindsEveryLineWithTheName) {
  const std::string hosts =
      "# 10.0.0.9 salt\n"
      "10.0.0.1\tSalt.example  SALT\r\n"
      "10.0.0.8 other # salt\n"
      "10.0.0.7 salty salt2\n"
      "not-an-address salt\n"
      "salt\n\n"
      "  fd00::1 salt.";
  EXPECT_EQ(listed(hosts, "salt"), "10.0.0.1 fd00::1");
  EXPECT_EQ(listed(hosts, "salt.example."), "10.0.0.1");
  EXPECT_EQ(listed(hosts, "example"), "");
}

TEST(NameServices, AsksTheCLibraryOnlyForWhatOnlyItCanKnow) {
  const NameServices plain{.hosts_file_first = true, .needs_c_library = false};
  const NameServices more{.hosts_file_first = true, .needs_c_library = true};
  EXPECT_EQ(parse_name_services(""), plain);
  EXPECT_EQ(parse_name_services("passwd: files sss\nhosts:   files dns # ldap\n"), plain);
  EXPECT_EQ(parse_name_services("hosts: files [ NOTFOUND=continue ] dns"), plain);
  EXPECT_EQ(parse_name_services("hosts: files mdns4_minimal [NOTFOUND=return] dns"), more);
  EXPECT_EQ(parse_name_services("hosts: resolve [!UNAVAIL=return] files myhostname dns"), more);
  EXPECT_EQ(parse_name_services("hosts:dns files"),
            (NameServices{.hosts_file_first = false, .needs_c_library = true}));
}

}  // namespace
}  // namespace holdfast::resolver
