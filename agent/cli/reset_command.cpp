#include <algorithm>
#include <filesystem>

#include "agent/cli/commands.h"
#include "agent/cli/output.h"
#include "agent/config/identity.h"
#include "agent/config/last_good.h"
#include "agent/daemon/identity_claim.h"
#include "agent/daemon/state_owner.h"
#include "agent/jobs/native/job_control.h"
#include "agent/trial/guard/protocol.h"
#include "agent/trial/store.h"

namespace holdfast::cli {
namespace {

std::string guards_of(const config::Paths& paths) {
  return guard::Places{paths.state_dir, paths.run_dir}.store();
}

// The key is first: whatever else a failure leaves, no copy can then pass for this minion.
Result<std::vector<std::string>> files_of_this_minion(const config::Config& config) {
  const config::Paths& paths = config.paths();
  const Result<std::vector<std::string>> state = state_files(paths.state_dir);
  if (!state) return pass_on(state);
  std::vector<std::string> files{paths.pki_dir / "minion.pem",  paths.pki_dir / "minion.pub",
                                 config::id_file(config),       paths.config_dir / "minion_id",
                                 paths.state_dir / "addresses", guards_of(paths),
                                 paths.state_dir / "connection"};
  for (const std::string_view name : config::kLastGoodFiles)
    files.push_back(paths.state_dir / name);
  // Salt's own records of jobs, and its caches of grains, files and rendered states.
  for (const char* name :
       {"proc", "queues", "state_queue", "job_queue", "minion_jobs", "grains.cache.p", "files",
        "accumulator", "sls.p", "highstate.p", "highstate.cache.p"}) {
    files.push_back(paths.cachedir / name);
  }
  files.insert(files.end(), state->begin(), state->end());
  std::vector<std::string> present;
  for (std::string& file : files) {
    if (path_exists(file) && std::ranges::count(present, file) == 0)
      present.push_back(std::move(file));
  }
  return present;
}

Result<> check_no_job_runs(const std::string& cachedir) {
  for (const std::string& jid :
       list_directory(cachedir + "/proc").value_or(std::vector<std::string>())) {
    if (const std::optional<Value> job = jobs::find_running(cachedir, jid)) {
      return fail("job ", printable(jid), " (", (*job)["fun"].describe(),
                  ") still runs, as process ", (*job)["pid"].describe(),
                  ". Wait for it, or end it");
    }
  }
  return {};
}

// Its record is the only way back.
Result<> check_no_guard_is_open(const config::Paths& paths) {
  for (const trial::Trial& one :
       trial::read_trials(guards_of(paths)).value_or(std::vector<trial::Trial>())) {
    if (!one.over()) return fail(one.name, " is on trial. Start holdfast, and wait for its end");
  }
  return {};
}

int reset_minion(const Arguments& arguments) {
  const auto config = config::Config::load(arguments.config_dir);
  if (!config) return report_failure(arguments, config.error().message);
  const bool dry_run = arguments.has("dry-run");
  // Held to the end, so that no daemon starts meanwhile.
  const auto claim = dry_run ? std::nullopt : std::optional(IdentityClaim::take(config->paths()));
  if (claim && !*claim) {
    return report_failure(arguments, cat("stop the minion first: ", claim->error().message));
  }
  Result<> idle = dry_run ? Result<>() : check_no_job_runs(config->paths().cachedir);
  if (idle && !dry_run) idle = check_no_guard_is_open(config->paths());
  if (!idle) return report_failure(arguments, idle.error().message);
  const auto files = files_of_this_minion(*config);
  if (!files) return report_failure(arguments, files.error().message);
  for (const std::string& file : *files) {
    std::error_code error;
    if (!dry_run) std::filesystem::remove_all(file, error);
    if (error) return report_failure(arguments, cat("cannot remove ", file, ": ", error.message()));
    if (!arguments.json) print(cat(dry_run ? "would remove " : "removed ", paint(file), '\n'));
  }
  Value warnings = Value::list();
  if (config->value("id").truthy()) {
    warnings.push(cat(config->id_origin().describe(), " sets the id ", config->id(),
                      ", which every copy of this machine would share"));
  }
  if (arguments.json) {
    print_json(Value::map({{"removed", Value::List(files->begin(), files->end())},
                           {"dry_run", dry_run},
                           {"warnings", warnings}}));
    return kExitOk;
  }
  for (const Value& warning : warnings.items()) {
    print(cat(paint("warning:", Colour::kYellow), ' ', paint(warning.text()), '\n'));
  }
  if (!dry_run) print("The next start makes a new minion, whose key a master must accept.\n");
  return kExitOk;
}

}  // namespace

Command reset_command() {
  return {
      .name = "reset",
      .summary = "Remove this minion's key, cached id, jobs and results, to make a machine image",
      .parameters = {{Parameter::Kind::kSwitch, "dry-run", "Only list what would be removed"}},
      .example = "holdfast reset --dry-run",
      .exit_codes = {{kExitOk, "it is done"},
                     {kExitFailed,
                      "the minion, a job or a guard still runs, or a file could not be removed"}},
      .run = reset_minion};
}

}  // namespace holdfast::cli
