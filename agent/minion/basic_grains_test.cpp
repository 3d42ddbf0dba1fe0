#include "agent/minion/basic_grains.h"

#include <gtest/gtest.h>

#include "base/testing.h"

namespace holdfast::minion {
namespace {

TEST(BasicGrains, NameTheSystemAsSaltDoes) {
  const Value ubuntu =
      os_grains("NAME=\"Ubuntu\"\nVERSION_ID=\"22.04\"\nID=ubuntu\nID_LIKE=debian\n");
  EXPECT_EQ(ubuntu, Value::map({{"os_family", "Debian"},
                                {"os", "Ubuntu"},
                                {"osrelease", "22.04"},
                                {"osmajorrelease", 22},
                                {"osfullname", "Ubuntu"}}));
  EXPECT_EQ(os_grains("ID=\"rocky\"\r\nVERSION_ID='9.3'")["osrelease"], "9.3");
}

TEST(BasicGrains, LeaveOutWhatTheyCannotTell) {
  EXPECT_EQ(os_grains("ID=centos\nVERSION_ID=7"), Value::map({{"os_family", "RedHat"}}));
  EXPECT_EQ(os_grains("ID=homemade\nVERSION_ID=1"), Value::map());
  EXPECT_EQ(name_grains("web01", "# 192.0.2.1 old.example.com web01").find("fqdn"), nullptr);
}

TEST(BasicGrains, TakeTheFullNameFromTheHostsFile) {
  const Value grains =
      name_grains("web01", "127.0.0.1 localhost\n127.0.1.1\tweb01.example.com web01\n");
  EXPECT_EQ(grains["fqdn"], "web01.example.com");
  EXPECT_EQ(grains["host"], "web01");
  EXPECT_EQ(grains["domain"], "example.com");
}

}  // namespace
}  // namespace holdfast::minion
