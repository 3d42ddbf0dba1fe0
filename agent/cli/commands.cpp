#include "agent/cli/commands.h"

namespace holdfast::cli {

std::vector<Command> commands() {
  std::vector<Command> all;
  all.push_back(run_command());
  all.push_back(check_command());
  all.push_back(status_command());
  all.push_back(reload_command());
  all.push_back(history_command());
  all.push_back(jobs_command());
  for (const Command& command : spool_commands()) all.push_back(command);
  all.push_back(event_command());
  all.push_back(engines_command());
  all.push_back(doctor_command());
  for (const Command& command : guard_commands()) all.push_back(command);
  all.push_back(adopt_command());
  all.push_back(reset_command());
  all.push_back(generate_command());
  return all;
}

}  // namespace holdfast::cli
