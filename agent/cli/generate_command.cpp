#include "agent/cli/commands.h"
#include "agent/cli/output.h"
#include "agent/cli/reference.h"

namespace holdfast::cli {
namespace {

constexpr std::string_view kGeneratedFiles =
    "options.md, commands.md, holdfast.8, holdfast.toml.5 or holdfast.bash";

std::optional<std::string> generated_text(std::string_view file) {
  if (file == "options.md") return as_markdown(options_page());
  if (file == "commands.md") return as_markdown(commands_page(commands()));
  if (file == "holdfast.8") return as_manual_page(commands_page(commands()));
  if (file == "holdfast.toml.5") return as_manual_page(options_page());
  if (file == "holdfast.bash") return bash_completion(commands());
  return std::nullopt;
}

int run_generate(const Arguments& arguments) {
  const std::string file = arguments.text("file").value_or("");
  const std::optional<std::string> text = generated_text(file);
  if (!text) return report_failure(arguments, cat("expected ", kGeneratedFiles), kExitUsage);
  if (arguments.json) {
    print_json(Value::map({{"file", file}, {"text", *text}}));
  } else {
    print(*text);
  }
  return kExitOk;
}

}  // namespace

Command generate_command() {
  return {.name = "generate",
          .summary = "Print a reference page, a manual page or the bash completion",
          .parameters = {{Parameter::Kind::kRequired, "file", std::string(kGeneratedFiles)}},
          .example = "holdfast generate holdfast.8 | man -l -",
          .exit_codes = {{kExitOk, "it was printed"}},
          .run = run_generate};
}

}  // namespace holdfast::cli
