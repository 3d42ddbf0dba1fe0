// A config directory for tests.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>

#include "agent/config/config.h"
#include "base/testing.h"

namespace holdfast::config {

class ConfigTest : public testing::Test {
 protected:
  void write(const std::string& name, std::string_view text) const {
    const std::filesystem::path path = directory / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << text;
  }

  // With an id in use, so that no test waits for the resolver.
  [[nodiscard]] Result<Config> load() const { return Config::load(directory.path(), "in-use"); }

  [[nodiscard]] Config loaded() const {
    Result<Config> config = load();
    if (!config) throw std::runtime_error(config.error().message);
    return std::move(*config);
  }

  [[nodiscard]] Config yaml(std::string_view text) const {
    write("minion", text);
    return loaded();
  }

  [[nodiscard]] Config toml(std::string_view text) const {
    write("holdfast.toml", text);
    return loaded();
  }

  // The error, with the directory left out of its paths.
  [[nodiscard]] std::string refusal(std::string_view text,
                                    const std::string& name = "minion") const {
    write(name, text);
    const Result<Config> config = load();
    return config ? "(accepted)" : relative(config.error().message);
  }

  [[nodiscard]] std::string warnings(std::string_view text,
                                     const std::string& name = "minion") const {
    write(name, text);
    return relative(join(loaded().warnings(), "\n"));
  }

  [[nodiscard]] std::string relative(std::string text) const {
    const std::string prefix = directory / "";
    for (std::size_t at = 0; (at = text.find(prefix)) != std::string::npos;)
      text.erase(at, prefix.size());
    return text;
  }

  TemporaryDirectory directory;
};

}  // namespace holdfast::config
