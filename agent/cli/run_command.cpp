#include <cstdlib>

#include "agent/cli/commands.h"
#include "agent/cli/output.h"
#include "agent/cli/saltfile.h"
#include "agent/daemon/daemon.h"
#include "agent/daemon/python_options.h"
#include "agent/python/installation.h"
#include "base/io/run_program.h"
#include "base/log.h"
#include "base/version.h"

namespace holdfast::cli {
namespace {

std::string salt_versions(const Arguments& arguments) {
  const auto config = config::Config::load(arguments.config_dir, "unknown");
  const auto found =
      python::find_installation(config ? python_options(*config) : python::Options{});
  if (!found) return found.error().message;
  // The working directory must not be searched for modules.
  const auto report =
      io::run_program({found->python, "-c",
                       "import sys; sys.path = [p for p in sys.path if p]; import salt.version; "
                       "print(*salt.version.versions_report(), sep='\\n')"});
  return cat("Salt's Python is ", found->python, "\n\n", report ? *report : report.error().message);
}

int print_versions(const Arguments& arguments) {
  const std::string salt = arguments.has("versions-report") ? salt_versions(arguments) : "";
  if (arguments.json) {
    print_json(Value::map({{"version", version()}, {"salt", salt.empty() ? Value() : salt}}));
  } else {
    print(cat("holdfast ", version(), '\n', salt, salt.empty() ? "" : "\n"));
  }
  return kExitOk;
}

// The daemon and its Python leave the working directory.
std::string anchored(const std::string& path) {
  std::error_code no_working_directory;
  const std::filesystem::path whole = std::filesystem::absolute(path, no_working_directory);
  return no_working_directory ? path : whole.lexically_normal().string();
}

// In the spelling that Salt's Python takes.
Result<std::string> level_named(const std::string& name) {
  if (!log::parse_level(name)) {
    return fail("'", name,
                "' is no log level; use quiet, critical, error, warning, info, profile, debug, "
                "trace, garbage or all");
  }
  return to_lower(name) == "warn" ? "warning" : to_lower(name);
}

Result<RunOptions> run_options(const Arguments& arguments) {
  RunOptions options{.config_dir = anchored(arguments.config_dir),
                     .background = arguments.has("daemon")};
  if (const auto name = arguments.text("log-level")) {
    const auto level = level_named(*name);
    if (!level) return pass_on(level);
    options.log_level = *level;
  }
  const auto take = [&](const char* flag, const char* key, const auto& convert) -> Result<> {
    const auto text = arguments.text(flag);
    if (!text) return {};
    if (text->empty()) return fail("--", flag, " needs a value");
    const Result<std::string> value = convert(*text);
    if (!value) return pass_on(value);
    options.overrides[key] = {*value, {cat("--", flag)}};
    return {};
  };
  const auto file_or_url = [](const std::string& text) {
    return text.find("://") == std::string::npos ? anchored(text) : text;
  };
  for (const Result<>& taken :
       {take("user", "user", std::identity()), take("pid-file", "pidfile", anchored),
        take("log-file", "log_file", file_or_url),
        take("log-file-level", "log_level_logfile", level_named)}) {
    if (!taken) return pass_on(taken);
  }
  return options;
}

int run_minion(const Arguments& typed) {
  if (typed.has("version") || typed.has("versions-report")) return print_versions(typed);
  const auto arguments = with_saltfile(typed);
  if (!arguments) return report_failure(typed, arguments.error().message, kExitUsage);
  const auto options = run_options(*arguments);
  if (!options) return report_failure(typed, options.error().message, kExitUsage);
  for (const char* name : {"SALT_MINION_CONFIG", "SALT_CONFIG_DIR"}) {
    if (const std::string path = variable(name); !path.empty()) {
      setenv(name, anchored(expand_home(path)).c_str(), 1);
    }
  }
  const Error refusal = run_daemon(*options);
  return typed.json ? report_failure(typed, refusal.message) : kExitFailed;
}

}  // namespace

Command run_command() {
  using Kind = Parameter::Kind;
  return {
      .name = "run",
      .summary =
          "Run the minion. It takes the flags of salt-minion, and a link of that name runs it",
      .parameters = {{Kind::kValue, "log-level",
                      "What goes to standard error: error, warning, info, debug and Salt's others",
                      "LEVEL", 'l'},
                     {Kind::kValue, "log-file", "Overrides log_file", "FILE"},
                     {Kind::kValue, "log-file-level", "Overrides log_level_logfile", "LEVEL"},
                     {Kind::kValue, "user", "Overrides user", "USER", 'u'},
                     {Kind::kSwitch, "daemon",
                      "Go to the background, and return once the daemon is up", "", 'd'},
                     {Kind::kValue, "pid-file", "Overrides pidfile", "FILE"},
                     {Kind::kValue, "saltfile",
                      "Take more flags from this file's salt-minion section", "FILE"},
                     {Kind::kSwitch, "disable-keepalive",
                      "Changes nothing: holdfast never restarts itself"},
                     {Kind::kSwitch, "version", "Print the version and exit"},
                     {Kind::kSwitch, "versions-report",
                      "Print the version and Salt's own report, and exit", "", 'V'}},
      .example = "holdfast run -c /etc/salt -l info",
      .exit_codes = {{kExitOk, "it was stopped by SIGTERM or SIGINT; with -d, it is up"},
                     {kExitFailed, "it could not start, or master_tries ran out"}},
      .run = run_minion};
}

}  // namespace holdfast::cli
