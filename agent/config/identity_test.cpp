#include "agent/config/identity.h"

#include <gmock/gmock.h>

#include "agent/config/testing.h"
#include "base/file.h"

namespace holdfast::config {
namespace {

class Id : public ConfigTest {
 protected:
  [[nodiscard]] Config rooted(const std::string& more) const {
    write("minion", cat("root_dir: ", directory / "root", "\n", more));
    return Config::load(directory.path()).value();
  }
};

TEST_F(Id, IsAlwaysTextAndTheSameAsSalts) {
  for (const auto& [written, id] :
       std::vector<std::pair<std::string, std::string>>{{"10.0.0.1", "10.0.0.1"},
                                                        {"12345", "12345"},
                                                        {"'007'", "007"},
                                                        {"007", "7"},
                                                        {"1.10", "1.1"},
                                                        {"2.0", "2.0"},
                                                        {"no", "False"},
                                                        {"0", "0"},
                                                        {"wëb", "wëb"}}) {
    EXPECT_EQ(yaml("id: " + written).values()["id"], Value(id));
  }
  EXPECT_THAT(warnings("id: 007"), testing::HasSubstr("put it in quotes to keep '007'"));
  for (const std::string id : {"a/b", "..", "\"a\\nb\"", "[a]"}) {
    EXPECT_THAT(refusal("id: " + id), testing::StartsWith("minion:1: id: "));
  }
}

TEST_F(Id, ComesFromTheConfigThenSaltsFileThenTheConfigDirectory) {
  write("minion_id", "beside\n");
  EXPECT_EQ(rooted("").id(), "beside");
  write("root/etc/salt/minion_id", "\xef\xbb\xbf cached \r\nsecond line\n");
  EXPECT_EQ(rooted("").id(), "cached");
  EXPECT_THAT(rooted("").warnings(), testing::ElementsAre(testing::HasSubstr("byte-order mark")));
  EXPECT_EQ(rooted("id_function: site.name").id(), "cached");
  EXPECT_EQ(rooted("append_domain: example.com").id(), "cached.example.com");
  EXPECT_EQ(rooted("id: a.example.com\nappend_domain: example.com").id(), "a.example.com");
  write("minion", "minion_id_caching: False");
  EXPECT_EQ(loaded().id(), "in-use");
}

TEST_F(Id, ADerivedOneIsWrittenOnlyWhenAsked) {
  const std::string file = directory / "root/etc/salt/minion_id";
  const Config config = rooted("");
  EXPECT_FALSE(path_exists(file));
  ASSERT_TRUE(rooted("id: given").remember_id());
  ASSERT_TRUE(rooted("minion_id_caching: False").remember_id());
  EXPECT_FALSE(path_exists(file));
  ASSERT_TRUE(config.remember_id());
  EXPECT_EQ(read_file(file, 1000).value_or("localhost"), config.id());
}

TEST_F(Id, IsNotGuessedWhenAFunctionShouldGiveIt) {
  write("minion", cat("id_function: site.name\nroot_dir: ", directory / "root"));
  EXPECT_THAT(Config::load(directory.path()).error().message,
              testing::HasSubstr("id_function: only Salt"));
}

TEST(DerivedId, SkipsNamesThatEveryMachineHas) {
  EXPECT_EQ(
      first_distinct_name({"localhost.localdomain", "", "ip6-loopback", "127.0.1.1", "web1", "b"}),
      "web1");
  EXPECT_EQ(first_distinct_name({"localhost"}), "");
}

}  // namespace
}  // namespace holdfast::config
