#include "agent/cli/adopt/adopt.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>
#include <tuple>

#include "agent/cli/adopt/first_publish.h"
#include "agent/cli/adopt/running_jobs.h"
#include "agent/cli/adopt/same_id.h"
#include "agent/cli/adopt/services.h"
#include "agent/cli/adopt/unit_settings.h"
#include "agent/config/config.h"
#include "agent/daemon/fips_mode.h"
#include "agent/daemon/link_options.h"
#include "agent/daemon/python_options.h"
#include "agent/doctor/doctor.h"
#include "agent/operator/control/control.h"
#include "agent/operator/units/units.h"
#include "agent/python/installation.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/io/run_program.h"

namespace holdfast::adopt {
namespace {

using units::kOurUnit;
using units::kSaltUnit;

constexpr Duration kJobsLimit = 30min;
// A job's file goes before its return is sent.
constexpr Duration kReturnAllowance = 5s;
constexpr Duration kLookAgain = 250ms;
// A master that is quiet for longer is left to a unit of its own.
constexpr Duration kFirstPublishWait = 3s;
constexpr Duration kWatchPause = 2s;
constexpr const char* kWatchUnit = "holdfast-adopt-watch.service";
constexpr const char* kLockPath = "/run/holdfast-adopt.lock";

Result<> check_systemd() {
  if (geteuid() != 0) return fail("only root can switch the minion");
  if (!path_exists("/run/systemd/system")) {
    return fail(
        "this machine does not run systemd: stop salt-minion and start `holdfast run` by "
        "its own service manager");
  }
  return {};
}

Result<> check_unit(const char* unit) {
  const std::string state = units::property(unit, "LoadState");
  if (state != "loaded") return fail(unit, " is ", state.empty() ? "unknown to systemd" : state);
  return {};
}

Result<> check_masters(const config::Config& config, const Tell& tell) {
  if (auto obeyed = obey_fips_mode(config); !obeyed) return obeyed;
  // Only Salt's Python can name these. The round trip is their test.
  if (config.master_function()) return {};
  const auto masters = doctor::examine(link_options(config, config.groups()), {});
  for (const doctor::MasterReport& master : masters) {
    tell(master.verdict ? cat("master ", master.name, ": ", master.verdict->detail, ". ",
                              master.verdict->remedy)
                        : cat("master ", master.name, " accepts this key"));
  }
  if (std::ranges::any_of(masters, &doctor::MasterReport::usable)) return {};
  return fail("no master can be used now, so the switch could not be confirmed");
}

Result<> check_salts_settings(const Request& request, const Tell& tell) {
  if (stand_in_is_installed()) return {};
  // systemd lists a drop-in only once it has read it.
  if (!request.dry_run) std::ignore = io::run_program({"systemctl", "daemon-reload"});
  return read_salts_settings().map([&tell](const CarriedSettings& settings) {
    for (const std::string& note : settings.notes) tell(note);
  });
}

Result<> check_before_adopting(const Request& request, const Tell& tell) {
  const auto config = config::Config::load(request.config_dir);
  if (!config) return pass_on(config);
  for (const std::string& warning : config->warnings()) tell("warning: " + warning);
  tell(cat("the config of ", config->id(), " is valid"));
  if (auto same = check_same_id(*config); !same) return same;
  if (const std::string key = config->paths().pki_dir / "minion.pem"; !path_exists(key)) {
    return fail("there is no key to take over: ", key, " is missing, or only root can see it");
  }
  if (const python::Options worker = python_options(*config); worker.enabled) {
    const auto found = python::find_installation(worker);
    if (!found) return fail("states would stop working: ", found.error().message);
    tell("Salt's Python is " + found->python);
  }
  Result<> checked = check_systemd();
  if (checked) checked = check_unit(kOurUnit);
  if (checked) checked = check_unit(kSaltUnit);
  if (checked) checked = check_salts_settings(request, tell);
  return checked ? check_masters(*config, tell) : checked;
}

// The way back must work with a config that holdfast refuses.
Result<> check_before_reverting() {
  const Result<> checked = check_systemd();
  return checked ? check_unit(kSaltUnit) : checked;
}

// Stopping either service could end this process, and the job's result with it.
Outcome hand_over(const Request& request) {
  std::vector<std::string> command{"systemd-run",
                                   "--unit=holdfast-adopt",
                                   "--collect",
                                   "--description=Switch between salt-minion and holdfast",
                                   program_directory() + "/holdfast",
                                   "adopt",
                                   "--from-job",
                                   cat("--timeout=", request.timeout / 1s),
                                   "-c",
                                   std::filesystem::absolute(request.config_dir)};
  if (request.revert) command.emplace_back("--revert");
  if (const auto started = io::run_program(command); !started) {
    return {Ending::kRefused, started.error().message};
  }
  return {Ending::kHandedOver,
          "the switch begins once this job has returned; `journalctl -u holdfast-adopt` will say "
          "how it went"};
}

Result<UniqueFd> take_lock() {
  UniqueFd lock(open(kLockPath, O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!lock) return fail_errno("cannot open ", kLockPath);
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) return fail("another switch is under way");
  return lock;
}

Result<> wait_for_jobs(const std::string& cachedir, bool one_has_just_run, const Tell& tell) {
  std::vector<std::string> jids = running_jobs(cachedir);
  if (jids.empty() && !one_has_just_run) return {};
  if (!jids.empty()) tell("waiting for running jobs: " + join(jids, " "));
  for (const MonoTime limit = mono_now() + kJobsLimit; !jids.empty();
       jids = running_jobs(cachedir)) {
    if (mono_now() > limit) return fail("jobs are still running: ", join(jids, " "));
    std::this_thread::sleep_for(kLookAgain);
  }
  std::this_thread::sleep_for(kReturnAllowance);
  return {};
}

// Gives the name of the master that answered.
Result<std::string> confirm(const config::Paths& paths, Duration timeout) {
  const MonoTime deadline = mono_now() + timeout;
  for (;; std::this_thread::sleep_for(kLookAgain)) {
    const auto answer =
        control::call_daemon(control::control_socket_path(paths.run_dir), "round_trip", {},
                             std::max<Duration>(deadline - mono_now(), 1s));
    if (answer) return std::string((*answer)["master"].text());
    if (mono_now() >= deadline) {
      return fail("no round trip to a master in ", seconds_text(timeout), ": ",
                  answer.error().message);
    }
  }
}

// With holdfast started, whatever else has failed, something goes on trying to reach the master.
Outcome fall_back_on_holdfast(const std::string& why, Ending ending) {
  const auto started = switch_to_holdfast();
  if (started) return {ending, why + "\nholdfast is running"};
  return {Ending::kStranded, cat(why, "\nneither minion runs: ", started.error().message)};
}

Outcome go_back(const std::string& why, const Tell& tell) {
  tell("putting salt-minion back");
  const auto back = switch_to_salt();
  if (back) return {Ending::kRolledBack, why + "\nsalt-minion is back"};
  return fall_back_on_holdfast(cat(why, '\n', back.error().message), Ending::kStranded);
}

std::optional<Result<>> first_publish(const config::Paths& paths) {
  const auto status =
      control::call_daemon(control::control_socket_path(paths.run_dir), "status", {}, 10s);
  return judge_first_publish(status.value_or(Value()));
}

// The first job may be days away, and if it is dropped no later one can put things right.
Result<std::string> start_watch(const Request& request) {
  std::ignore = io::run_program({"systemctl", "stop", kWatchUnit});
  return io::run_program({"systemd-run", cat("--unit=", kWatchUnit), "--collect",
                          "--description=Go back to salt-minion if holdfast drops its first job",
                          program_directory() + "/holdfast", "adopt", "--watch", "-c",
                          std::filesystem::absolute(request.config_dir)});
}

Outcome adopt(const Request& request, const config::Paths& paths, const Tell& tell) {
  if (!stand_in_is_installed()) {
    const Result<> carried = read_salts_settings().and_then(install_settings);
    if (!carried) return {Ending::kRefused, carried.error().message + "\nnothing was changed"};
  }
  tell("stopping and disabling salt-minion, and starting holdfast");
  const auto master =
      switch_to_holdfast().and_then([&] { return confirm(paths, request.timeout); });
  if (!master) return go_back(master.error().message, tell);

  std::optional<Result<>> taken = first_publish(paths);
  for (const MonoTime limit = mono_now() + kFirstPublishWait; !taken && mono_now() < limit;) {
    std::this_thread::sleep_for(kLookAgain);
    taken = first_publish(paths);
  }
  if (taken && !*taken) return go_back(taken->error().message, tell);
  if (!taken) {
    const auto watching = start_watch(request);
    tell(watching ? cat("no job has come yet; ", kWatchUnit, " goes back if the first is dropped")
                  : "warning: nothing goes back if the first job is dropped: " +
                        watching.error().message);
  }
  return {Ending::kAdopted, cat("holdfast has taken over, and ", *master, " answers")};
}

// From here on, giving up half-way could cut the machine off.
void ignore_signals() {
  for (const int number : {SIGHUP, SIGINT, SIGTERM, SIGQUIT, SIGPIPE}) {
    std::ignore = std::signal(number, SIG_IGN);
  }
}

Outcome watch(const config::Paths& paths, const Tell& tell) {
  for (; stand_in_is_installed(); std::this_thread::sleep_for(kWatchPause)) {
    const std::optional<Result<>> taken = first_publish(paths);
    if (!taken) continue;
    if (*taken) return {Ending::kAdopted, "holdfast has taken its first publish"};
    const auto lock = take_lock();
    if (!lock || !stand_in_is_installed()) continue;
    ignore_signals();
    return go_back(taken->error().message, tell);
  }
  return {Ending::kUnchanged, "salt-minion is the minion again"};
}

Outcome revert(const Tell& tell) {
  tell("stopping and disabling holdfast, and starting salt-minion");
  const auto back = switch_to_salt();
  if (back) return {Ending::kReverted, "salt-minion is back"};
  return fall_back_on_holdfast(back.error().message, Ending::kRolledBack);
}

bool is_so_already(const Request& request) {
  const bool adopted = stand_in_is_installed();
  const auto runs = [](const char* unit) {
    return units::property(unit, "ActiveState") == "active";
  };
  return request.revert ? !adopted && runs(kSaltUnit) : adopted && runs(kOurUnit);
}

}  // namespace

std::string_view name_of(Ending ending) {
  constexpr std::array kNames{"adopted",     "reverted", "unchanged",   "dry_run",
                              "handed_over", "refused",  "rolled_back", "stranded"};
  return kNames.at(static_cast<size_t>(ending));
}

Outcome run(const Request& request, const Tell& tell) {
  const auto refused = [](const auto& failed) {
    return Outcome{Ending::kRefused, failed.error().message + "\nnothing was changed"};
  };
  if (request.watch) return watch(config::Config::locate(request.config_dir), tell);
  const std::string wanted = request.revert ? "salt-minion" : "holdfast";
  // An earlier version may have written it, which left no copy of the script that removes it.
  if (check_systemd() && !request.dry_run) {
    if (const Result<> fresh = refresh_stand_in(); !fresh)
      tell("warning: " + fresh.error().message);
  }
  if (check_systemd() && is_so_already(request)) {
    return {Ending::kUnchanged, wanted + " is the minion already"};
  }
  const Result<> checked =
      request.revert ? check_before_reverting() : check_before_adopting(request, tell);
  if (!checked) return refused(checked);
  if (request.dry_run) {
    return {Ending::kDryRun,
            cat("would stop and disable ", request.revert ? "holdfast" : "salt-minion",
                ", and enable and start ", wanted)};
  }

  const config::Paths paths = config::Config::locate(request.config_dir);
  if (!request.from_job && inside_a_job(paths.cachedir)) return hand_over(request);
  const auto lock = take_lock();
  if (!lock) return refused(lock);
  const auto quiet = wait_for_jobs(paths.cachedir, request.from_job, tell);
  if (!quiet) return refused(quiet);
  ignore_signals();
  return request.revert ? revert(tell) : adopt(request, paths, tell);
}

}  // namespace holdfast::adopt
