#include "agent/python/installation.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/file.h"
#include "base/testing.h"

namespace holdfast::python {
namespace {

class FindPythonTest : public testing::Test {
 public:
  std::string program(const std::string& name, const std::string& text = "") const {
    std::string path = directory / name;
    EXPECT_TRUE(make_directories(parent_directory(path), 0755));
    EXPECT_TRUE(replace_file(path, text, 0755));
    return path;
  }
  [[nodiscard]] std::string found(const std::string& configured = "") const {
    const auto python = find_python(configured, directory / "bin", directory / "opt/python3");
    return python ? *python : python.error().message;
  }

  TemporaryDirectory directory;
};

TEST_F(FindPythonTest, PrefersTheSettingThenSaltCallThenTheOnedirPackage) {
  EXPECT_THAT(found(), testing::HasSubstr("Install Salt, or set [worker] python"));
  const std::string onedir = program("opt/python3");
  EXPECT_EQ(found(), onedir);

  const std::string in_venv = directory / "venv-python";
  std::filesystem::create_symlink(onedir, in_venv);
  std::filesystem::create_symlink(in_venv, directory / "python3.11");
  program("bin/salt-call", cat("#!", directory / "python3.11", " -s\nimport salt\n"));
  EXPECT_EQ(found(), directory / "python3.11");

  EXPECT_EQ(found(in_venv), in_venv);
}

TEST_F(FindPythonTest, ASettingThatNamesNothingIsNotPassedOver) {
  program("opt/python3");
  EXPECT_THAT(found("/nonexistent/python"), testing::HasSubstr("missing: /nonexistent/python"));
  EXPECT_THAT(found(directory.path()), testing::HasSubstr("not an executable file"));
}

TEST_F(FindPythonTest, FollowsEnv) {
  program("bin/salt-call", "#!/usr/bin/env python3\n");
  const std::string python = program("bin/python3");
  EXPECT_EQ(found(), python);
}

TEST_F(FindPythonTest, FindsTheOneBehindARelocatedOnedirsShellScript) {
  const std::string python = program("salt/bin/python3");
  program("bin/python3");
  std::filesystem::create_symlink(program("salt/salt-call", "#!/bin/sh\n"),
                                  directory / "bin/salt-call");
  EXPECT_EQ(found(), std::filesystem::canonical(python));
}

}  // namespace
}  // namespace holdfast::python
