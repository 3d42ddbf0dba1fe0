// The subcommands of `holdfast`. Each has a file of its own, a line here and one in commands.cpp.
#pragma once

#include <vector>

#include "agent/cli/command.h"

namespace holdfast::cli {

Command run_command();
Command check_command();
Command status_command();
Command reload_command();
Command history_command();
Command jobs_command();
std::vector<Command> spool_commands();
Command event_command();
Command engines_command();
Command doctor_command();
std::vector<Command> guard_commands();
Command adopt_command();
Command reset_command();
Command generate_command();

// All of them, in the order of --help.
std::vector<Command> commands();

}  // namespace holdfast::cli
