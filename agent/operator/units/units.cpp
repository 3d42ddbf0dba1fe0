#include "agent/operator/units/units.h"

#include "base/io/run_program.h"

namespace holdfast::units {

std::map<std::string, std::string> properties(const std::string& unit, std::string_view names) {
  const std::string shown =
      io::run_program({"systemctl", "show", cat("--property=", names), unit}).value_or("");
  std::map<std::string, std::string> found;
  for (const std::string_view line : split(shown, "\n")) {
    const size_t sign = line.find('=');
    if (sign != std::string_view::npos) found.emplace(line.substr(0, sign), line.substr(sign + 1));
  }
  return found;
}

std::string property(const std::string& unit, const std::string& name) {
  return properties(unit, name)[name];
}

}  // namespace holdfast::units
