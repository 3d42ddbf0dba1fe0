// The faults and warnings of one reading of the config, so that an operator sees all at once.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/config/config.h"

namespace holdfast::config {

class Findings {
 public:
  // `key` may be empty where a fault belongs to a whole file.
  void error(const Origin& origin, std::string_view key, std::string_view cause);
  void warn(const Origin& origin, std::string_view key, std::string_view advice);
  // Takes over all of `other` as warnings. Those that were errors end in `outcome`.
  void tolerate(const Findings& other, std::string_view outcome);

  [[nodiscard]] const std::vector<std::string>& errors() const { return errors_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  std::vector<std::string> errors_;
  std::vector<std::string> warnings_;
};

// `text` in quotes for a message: cut short, with control characters escaped.
std::string quote(std::string_view text);

}  // namespace holdfast::config
