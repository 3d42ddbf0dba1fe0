#pragma once

#include <string>
#include <string_view>

#include "base/file.h"
#include "base/result.h"

namespace holdfast::log {

// Appends to a plain file with one name, and to nothing else: Salt's packages give the log's
// directory to the user `salt`, who could else point root at any file. Every call can block.
class File {
 public:
  explicit File(std::string path) : path_(std::move(path)) {}

  // Opens the file anew if it has been renamed or removed.
  [[nodiscard]] Result<> open_current();
  [[nodiscard]] Result<> append(std::string_view line);

 private:
  [[nodiscard]] bool is_current() const;

  std::string path_;
  UniqueFd fd_;
};

}  // namespace holdfast::log
