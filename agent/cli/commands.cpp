#include "agent/cli/commands.h"

namespace holdfast::cli {

std::vector<Command> commands() {
  std::vector<Command> all;
  all.push_back(check_command());
  all.push_back(generate_command());
  return all;
}

}  // namespace holdfast::cli
