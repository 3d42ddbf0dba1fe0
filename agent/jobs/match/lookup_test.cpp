#include "agent/jobs/match/lookup.h"

#include <gtest/gtest.h>

#include "base/testing.h"

namespace holdfast::match {
namespace {

Value found_at(std::string_view path, std::string_view delimiter = ":") {
  const Value data = Value::map({
      {"os", "Debian"},
      {"ports", Value::map({{80, "http"}})},
      {"flags", Value::map({{true, "on"}})},
      {"disks", Value::list({"sda", Value::map({{"name", "sdb"}}), "sdc"})},
  });
  const Found found = look_up(data, path, delimiter);
  if (found.answer == Answer::kYes) return *found.value;
  return found.answer == Answer::kNo ? "absent" : "unknown";
}

TEST(LookUp, FollowsKeysAndIndexes) {
  EXPECT_EQ(found_at("os"), "Debian");
  EXPECT_EQ(found_at("ports:80"), "http");
  EXPECT_EQ(found_at("ports->80", "->"), "http");
  EXPECT_EQ(found_at("disks:0"), "sda");
  EXPECT_EQ(found_at("disks:-1"), "sdc");
  EXPECT_EQ(found_at("disks:name"), "sdb");
}

TEST(LookUp, KnowsWhatIsAbsent) {
  for (const char* path : {"kernel", "os:0", "ports:81", "disks:3", "disks:-4", "disks:size", ""}) {
    EXPECT_EQ(found_at(path), "absent") << path;
  }
}

TEST(LookUp, LeavesYamlSpellingsToPython) {
  for (const char* path : {"'os'", "os #x", "ports:0x50", "flags:1", "flags:yes", "disks:01",
                           "disks:0\r", "\uFEFFos"}) {
    EXPECT_EQ(found_at(path), "unknown") << path;
  }
}

}  // namespace
}  // namespace holdfast::match
