// A subcommand as plain data: what it takes, how it is explained, and the function that runs it.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace holdfast::cli {

inline constexpr int kExitOk = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;
inline constexpr int kExitNoDaemon = 3;

struct Parameter {
  enum class Kind {
    kSwitch,    // --watch
    kValue,     // --master NAME
    kValues,    // --file PATH, any number of times
    kRequired,  // JID
    kOptional,  // [DATA]
    kRest,      // [OPTION...]; a word that is wholly in brackets, [a,b], counts as its items
    kCommand,   // -- COMMAND...; all that follows the two dashes, untouched
  };

  Kind kind;
  std::string name;  // Without dashes: "watch", "jid".
  std::string help;
  std::string placeholder{};  // For kValue: "NAME".
  char letter = 0;            // The short form, if any.
};

struct Arguments {
  std::filesystem::path config_dir;
  bool json = false;
  bool as_salt_minion = false;  // The program was started under that name.
  std::map<std::string, std::vector<std::string>, std::less<>> given;

  [[nodiscard]] bool has(std::string_view name) const;
  [[nodiscard]] std::optional<std::string> text(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> texts(std::string_view name) const;
};

struct ExitCode {
  int code;
  std::string meaning;
};

// Every command also takes -c, --json and --help, and exits with kExitUsage on bad arguments.
struct Command {
  // "spool list" is a subcommand of "spool", which must come before it in commands().
  std::string name;
  std::string summary;
  std::vector<Parameter> parameters;
  std::string example;  // A whole command line.
  std::vector<ExitCode> exit_codes;
  // Empty for a command that only holds subcommands.
  std::function<int(const Arguments&)> run;
};

std::vector<Parameter> common_parameters();

// The command's own and kExitUsage, in order.
std::vector<ExitCode> exit_codes_of(const Command& command);

// Empty if it is unset.
std::string variable(const char* name);

// What -c or SALT_CONFIG_DIR says, if either does.
[[nodiscard]] std::optional<std::string> named_directory(const Arguments& arguments);

// For a `~` that no shell has seen, as in --config-dir=~/salt.
std::string expand_home(const std::string& path);

// Parses the command line and runs the command that it names, or "run" if the program is called
// salt-minion. Returns the exit code.
int dispatch(const std::vector<Command>& commands, int argc, const char* const* argv);

}  // namespace holdfast::cli
