#include "agent/cli/command.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <memory>

#include "agent/cli/output.h"
#include "agent/config/config.h"
#include "agent/config/layout.h"
#include "base/version.h"

namespace holdfast::cli {
namespace {

// A command, and the places that CLI11 fills for it.
struct Bound {
  const Command* command;
  CLI::App* app;
  std::map<std::string, CLI::Option*> options{};
};

std::string footer_of(const Command& command) {
  std::vector<Row> codes;
  for (const ExitCode& exit : exit_codes_of(command))
    codes.push_back({cat("  ", exit.code), exit.meaning});
  return cat("Example:\n  ", command.example, "\n\nExit codes:\n", format_table({}, codes));
}

CLI::Option* add_parameter(CLI::App& app, const Parameter& parameter) {
  using Kind = Parameter::Kind;
  const std::string flag =
      cat(parameter.letter != 0 ? cat("-", parameter.letter, ",") : "", "--", parameter.name);
  if (parameter.kind == Kind::kSwitch)
    return app.add_flag(flag, parameter.help)->disable_flag_override();
  if (parameter.kind == Kind::kValue) {
    return app.add_option(flag, parameter.help)->type_name(parameter.placeholder)->take_last();
  }
  if (parameter.kind == Kind::kValues) {
    return app.add_option(flag, parameter.help)->type_name(parameter.placeholder)->take_all();
  }
  CLI::Option* option = app.add_option(parameter.name, parameter.help);
  if (parameter.kind == Kind::kRequired) option->required();
  if (parameter.kind == Kind::kRest) option->expected(0, -1)->allow_extra_args()->take_all();
  return option;
}

void add_common_options(CLI::App& app, Arguments& arguments) {
  for (const Parameter& parameter : common_parameters()) {
    add_parameter(app, parameter)
        ->each([&arguments, name = parameter.name](const std::string& text) {
          if (name == "json") {
            arguments.json = true;
          } else {
            arguments.given[name] = {text};
          }
        });
  }
}

// Scripts read the first line.
std::string version_text() {
  if (!is_portable_build()) return cat("holdfast ", version());
  std::string text = cat("holdfast ", version(), "\nPortable build, with these linked in:");
  for (const std::string_view library : split(linked_in(), ",")) text += cat("\n  ", library);
  return text;
}

// salt-minion takes any start of a flag that fits no other, and scripts do say --config.
std::string spelt_out(const std::string& word, std::vector<Parameter> flags) {
  if (!word.starts_with("--")) return word;
  const std::size_t end = std::min(word.find('='), word.size());
  const std::string start = word.substr(2, end - 2);
  for (Parameter& common : common_parameters()) flags.push_back(std::move(common));
  std::erase_if(flags, [&start](const Parameter& flag) { return !flag.name.starts_with(start); });
  return flags.size() == 1 ? cat("--", flags.front().name, word.substr(end)) : word;
}

// Last first, as CLI11 wants them.
std::vector<std::string> words_to_parse(const std::vector<Command>& commands,
                                        std::vector<std::string> words, bool as_salt_minion) {
  if (as_salt_minion) words.insert(words.begin(), "run");
  const auto run = std::ranges::find(commands, "run", &Command::name);
  if (run != commands.end() && !words.empty() && words.front() == run->name) {
    for (std::string& word : words) word = spelt_out(word, run->parameters);
  }
  std::ranges::reverse(words);
  return words;
}

// CLI11 would read a word in brackets, such as a shell's test, as a list.
void take_command(const std::vector<Command>& commands, std::vector<std::string>& words,
                  Arguments& arguments) {
  const auto dashes = std::ranges::find(words, "--");
  for (const Command& command : commands) {
    const auto taker =
        std::ranges::find(command.parameters, Parameter::Kind::kCommand, &Parameter::kind);
    if (taker == command.parameters.end() || dashes == words.end() ||
        std::find(words.begin(), dashes, command.name) == dashes) {
      continue;
    }
    arguments.given[taker->name].assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
    return;
  }
}

std::string chosen_directory(const Arguments& arguments) {
  const std::optional<std::string> named = named_directory(arguments);
  return named ? expand_home(*named) : config::default_directory().string();
}

}  // namespace

bool Arguments::has(std::string_view name) const { return given.contains(name); }

std::optional<std::string> Arguments::text(std::string_view name) const {
  const auto found = given.find(name);
  if (found == given.end() || found->second.empty()) return std::nullopt;
  return found->second.back();
}

std::vector<std::string> Arguments::texts(std::string_view name) const {
  const auto found = given.find(name);
  return found != given.end() ? found->second : std::vector<std::string>{};
}

std::vector<Parameter> common_parameters() {
  return {
      {Parameter::Kind::kValue, "config-dir",
       cat("The directory of the config, by default SALT_CONFIG_DIR or ", config::kDefaultDirectory,
           ", or that of Uyuni's bundle where holdfast takes its place"),
       "DIR", 'c'},
      {Parameter::Kind::kSwitch, "json", "Print the answer, or the cause of a failure, as JSON"}};
}

std::vector<ExitCode> exit_codes_of(const Command& command) {
  std::map<int, std::string> meanings = {{kExitUsage, "the arguments are wrong"}};
  for (const ExitCode& exit : command.exit_codes) meanings[exit.code] = exit.meaning;
  std::vector<ExitCode> codes;
  codes.reserve(meanings.size());
  for (const auto& [code, meaning] : meanings) codes.push_back({code, meaning});
  return codes;
}

std::optional<std::string> named_directory(const Arguments& arguments) {
  if (auto flag = arguments.text("config-dir")) return flag;
  std::string named = variable("SALT_CONFIG_DIR");
  return named.empty() ? std::nullopt : std::optional(std::move(named));
}

std::string variable(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

std::string expand_home(const std::string& path) {
  const std::string home = variable("HOME");
  return !home.empty() && (path == "~" || path.starts_with("~/")) ? home + path.substr(1) : path;
}

int dispatch(const std::vector<Command>& commands, int argc, const char* const* argv) {
  auto parser = std::make_unique<CLI::App>("A Salt minion that stays connected.", "holdfast");
  CLI::App& program = *parser;
  program.set_version_flag("--version", version_text, "Print the version and exit");
  program.require_subcommand(0, 1);
  program.footer("Each command has a --help of its own, with an example and its exit codes.");
  Arguments arguments;
  arguments.as_salt_minion = argc > 0 && std::filesystem::path(*argv).filename() == "salt-minion";
  add_common_options(program, arguments);

  std::vector<Bound> bound;
  for (const Command& command : commands) {
    const std::size_t space = command.name.find(' ');
    CLI::App* parent = space == std::string::npos
                           ? &program
                           : program.get_subcommand(command.name.substr(0, space));
    CLI::App* app = parent->add_subcommand(command.name.substr(space + 1), command.summary);
    app->footer(footer_of(command));
    Bound& entry = bound.emplace_back(Bound{&command, app});
    for (const Parameter& parameter : command.parameters) {
      if (parameter.kind == Parameter::Kind::kCommand) continue;
      entry.options[parameter.name] = add_parameter(*app, parameter);
    }
    add_common_options(*app, arguments);
  }

  std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  take_command(commands, words, arguments);
  try {
    program.parse(words_to_parse(commands, std::move(words), arguments.as_salt_minion));
  } catch (const CLI::Success& help_or_version) {
    return program.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    return report_failure(arguments, cat(error.what(), "\nRun it with --help for its usage."),
                          kExitUsage);
  }

  // A subcommand comes after its parent.
  const auto chosen = std::find_if(bound.rbegin(), bound.rend(),
                                   [](const Bound& entry) { return entry.app->parsed(); });
  if (chosen == bound.rend() || !chosen->command->run) {
    std::cerr << program.help();
    return kExitUsage;
  }
  arguments.config_dir = chosen_directory(arguments);
  if (arguments.config_dir.empty())
    return report_failure(arguments, "-c needs a directory", kExitUsage);
  for (const auto& [name, option] : chosen->options) {
    if (option->count() > 0) arguments.given[name] = option->results();
  }
  // The daemon would hold the parser's 100 KiB for as long as it runs.
  parser.reset();
  return chosen->command->run(arguments);
}

}  // namespace holdfast::cli
