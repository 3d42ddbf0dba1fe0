#include "agent/cli/reference.h"
#include "base/text.h"

namespace holdfast::cli {
namespace {

bool is_flag(const Parameter& parameter) { return parameter.kind <= Parameter::Kind::kValues; }

std::vector<std::string> spellings_of(const Parameter& flag) {
  if (flag.letter == 0) return {"--" + flag.name};
  return {cat("-", flag.letter), "--" + flag.name};
}

std::vector<std::string> row_for(const Parameter& parameter) {
  std::string usage = parameter.name;
  if (is_flag(parameter)) usage = join(spellings_of(parameter), ", ");
  if (!parameter.placeholder.empty()) usage += " " + parameter.placeholder;
  if (parameter.kind == Parameter::Kind::kCommand) usage = cat("-- ", usage, "...");
  if (parameter.kind == Parameter::Kind::kOptional) usage = cat("[", usage, "]");
  if (parameter.kind == Parameter::Kind::kRest) usage = cat("[", usage, "...]");
  return {cat("`", usage, "`"), parameter.help};
}

Section section_for(const Command& command) {
  std::vector<std::string> codes;
  for (const ExitCode& exit : exit_codes_of(command))
    codes.push_back(cat("`", exit.code, "` ", exit.meaning));
  Section section{.title = "holdfast " + command.name,
                  .paragraphs = {command.summary + ".", "Exit codes: " + join(codes, "; ") + "."},
                  .headings = {"Argument", "Meaning"},
                  .example = command.example + "\n"};
  for (const Parameter& parameter : command.parameters) section.rows.push_back(row_for(parameter));
  return section;
}

// The flags of `name`, and the commands directly under it.
std::string words_after(const std::string& name, std::vector<Parameter> parameters,
                        const std::vector<Command>& commands) {
  std::vector<std::string> words;
  for (const Command& other : commands) {
    const std::size_t space = other.name.find(' ');
    const std::string parent = space == std::string::npos ? "" : other.name.substr(0, space);
    if (parent == name) words.push_back(other.name.substr(space + 1));
  }
  for (Parameter& common : common_parameters()) parameters.push_back(std::move(common));
  for (const Parameter& parameter : parameters) {
    if (is_flag(parameter)) words.push_back("--" + parameter.name);
  }
  return join(words, " ") + " --help";
}

}  // namespace

Page commands_page(const std::vector<Command>& commands) {
  Section common{
      .title = "Description",
      .paragraphs = {"`holdfast COMMAND [ARGUMENT...]` runs a Salt minion that stays connected, or "
                     "asks one about itself. It uses the config and the keys of `salt-minion`; "
                     "`man holdfast.toml` lists the options.",
                     "`holdfast --version` prints the version, and the libraries in a portable "
                     "build. Output has colour only on a terminal, and none if `NO_COLOR` is set. "
                     "Every command takes:"},
      .headings = {"Argument", "Meaning"}};
  for (const Parameter& parameter : common_parameters()) common.rows.push_back(row_for(parameter));
  common.rows.push_back(
      {"`-h, --help`", "Print the command's usage, an example and its exit codes"});

  Page page{"Commands", "holdfast", 8, "a Salt minion that stays connected", {common}};
  for (const Command& command : commands) page.sections.push_back(section_for(command));
  return page;
}

std::string bash_completion(const std::vector<Command>& commands) {
  std::vector<std::string> names;
  std::string cases;
  for (const Command& command : commands) {
    names.push_back(cat("'", command.name, "'"));
    cases += cat("    '", command.name, "') words='",
                 words_after(command.name, command.parameters, commands), "' ;;\n");
  }
  return cat(R"(# shellcheck shell=bash
_holdfast() {
  local current=${COMP_WORDS[COMP_CWORD]} command='' longer word words
  case ${COMP_WORDS[COMP_CWORD - 1]} in
    -c | --config-dir)
      compopt -o filenames 2>/dev/null
      mapfile -t COMPREPLY < <(compgen -d -- "$current")
      return
      ;;
  esac
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    longer=${command:+$command }$word
    case $longer in )",
             join(names, " | "), R"() command=$longer ;; esac
  done
  case $command in
)",
             cases, "    *) words='", words_after("", {}, commands), R"( --version' ;;
  esac
  case ${COMP_WORDS[COMP_CWORD - 1]} in
    -l | --log-level | --log-file-level) words='quiet critical error warning info debug trace' ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -F _holdfast holdfast
)");
}

}  // namespace holdfast::cli
