// Shared by the unit tests.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <ostream>
#include <string>

#include "base/result.h"
#include "base/value.h"

namespace holdfast {

// Makes GoogleTest print values.
inline void PrintTo(const Value& value, std::ostream* out) { *out << value.describe(2000); }

class TemporaryDirectory {
 public:
  TemporaryDirectory() : path_(std::filesystem::temp_directory_path() / "holdfast-XXXXXX") {
    HOLDFAST_CHECK(mkdtemp(path_.data()) != nullptr);
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string operator/(std::string_view name) const { return cat(path_, '/', name); }

 private:
  std::string path_;
};

}  // namespace holdfast
