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
#include "agent/cli/adopt/leaving.h"
#include "agent/cli/adopt/running_jobs.h"
#include "agent/cli/adopt/same_minion.h"
#include "agent/cli/adopt/services.h"
#include "agent/cli/adopt/unit_settings.h"
#include "agent/cli/adopt/which_minion.h"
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

constexpr Duration kJobsLimit = 30min;
// A job's file goes before its return is sent.
constexpr Duration kReturnAllowance = 5s;
constexpr Duration kLookAgain = 250ms;
// A master that is quiet for longer is left to a unit of its own.
constexpr Duration kFirstPublishWait = 3s;
constexpr Duration kWatchPause = 2s;
constexpr Duration kWatchPauseWithoutDaemon = 30s;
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

Result<> check_unit(const std::string& unit) {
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

Result<> check_salts_settings(const Request& request, const Minion& minion, const Tell& tell) {
  if (minion.adopted) return {};
  // systemd lists a drop-in only once it has read it.
  if (!request.dry_run) std::ignore = io::run_program({"systemctl", "daemon-reload"});
  return read_salts_settings(minion.layout).map([&tell](const CarriedSettings& settings) {
    for (const std::string& note : settings.notes) tell(note);
  });
}

Result<> check_before_adopting(const Request& request, const Minion& minion, const Tell& tell) {
  const auto config = config::Config::load(minion.config_dir);
  if (!config) return pass_on(config);
  for (const std::string& warning : config->warnings()) tell("warning: " + warning);
  tell(cat("the config of ", config->id(), " is valid"));
  if (auto same = check_same_minion(*config); !same) return same;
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
  if (checked) checked = check_unit(minion.layout.unit());
  if (checked) checked = check_salts_settings(request, minion, tell);
  return checked ? check_masters(*config, tell) : checked;
}

// The way back must work with a config that holdfast refuses.
Result<> check_before_reverting(const Minion& minion) {
  const Result<> checked = check_systemd();
  return checked ? check_unit(minion.layout.unit()) : checked;
}

// Stopping either service could end this process, and the job's result with it.
Outcome hand_over(const Request& request, const Minion& minion) {
  std::vector<std::string> command{"systemd-run",
                                   "--unit=holdfast-adopt",
                                   "--collect",
                                   "--description=Switch between salt-minion and holdfast",
                                   program_directory() + "/holdfast",
                                   "adopt",
                                   "--from-job",
                                   cat("--timeout=", request.timeout / 1s),
                                   "-c",
                                   std::filesystem::absolute(minion.config_dir)};
  if (request.revert) command.emplace_back("--revert");
  if (request.force) command.emplace_back("--force");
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
Outcome fall_back_on_holdfast(const Minion& minion, const std::string& why, Ending ending) {
  const auto started = switch_to_holdfast(minion.layout.unit());
  if (started) return {ending, why + "\nholdfast is running"};
  return {Ending::kStranded, cat(why, "\nneither minion runs: ", started.error().message)};
}

Outcome go_back(const Minion& minion, const std::string& why, const Tell& tell) {
  tell(cat("putting ", minion.layout.name, " back"));
  const auto back = switch_to_salt(minion.layout.unit());
  if (back) return {Ending::kRolledBack, cat(why, '\n', minion.layout.name, " is back")};
  return fall_back_on_holdfast(minion, cat(why, '\n', back.error().message), Ending::kStranded);
}

// Nil if no daemon answers.
Value daemons_status(const config::Paths& paths) {
  return control::call_daemon(control::control_socket_path(paths.run_dir), "status", {}, 10s)
      .value_or(Value());
}

// The first job may be days away, and if it is dropped no later one can put things right.
Result<std::string> start_watch(const Minion& minion) {
  std::ignore = io::run_program({"systemctl", "stop", kWatchUnit});
  return io::run_program({"systemd-run", cat("--unit=", kWatchUnit), "--collect",
                          "--description=Go back to salt-minion if holdfast drops its first job",
                          program_directory() + "/holdfast", "adopt", "--watch", "-c",
                          std::filesystem::absolute(minion.config_dir)});
}

Outcome adopt(const Request& request, const Minion& minion, const config::Paths& paths,
              const Tell& tell) {
  if (!minion.adopted) {
    const Result<> carried = read_salts_settings(minion.layout).and_then(install_settings);
    if (!carried) return {Ending::kRefused, carried.error().message + "\nnothing was changed"};
  }
  tell(cat("stopping and disabling ", minion.layout.name, ", and starting holdfast"));
  const auto master = switch_to_holdfast(minion.layout.unit()).and_then([&] {
    return confirm(paths, request.timeout);
  });
  if (!master) return go_back(minion, master.error().message, tell);

  std::optional<Result<>> taken = judge_first_publish(daemons_status(paths));
  for (const MonoTime limit = mono_now() + kFirstPublishWait; !taken && mono_now() < limit;) {
    std::this_thread::sleep_for(kLookAgain);
    taken = judge_first_publish(daemons_status(paths));
  }
  if (taken && !*taken) return go_back(minion, taken->error().message, tell);
  if (!taken) {
    const auto watching = start_watch(minion);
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

// A revert stops the daemon, so while that answers there is no need to ask whether one was made.
Outcome watch(const Minion& minion, const Tell& tell) {
  const config::Paths paths = config::Config::locate(minion.config_dir);
  for (;; std::this_thread::sleep_for(kWatchPause)) {
    const Value status = daemons_status(paths);
    if (status.is_nil()) {
      if (adopted_unit().empty()) break;
      std::this_thread::sleep_for(kWatchPauseWithoutDaemon);
    }
    const std::optional<Result<>> taken = judge_first_publish(status);
    if (!taken) continue;
    if (*taken) return {Ending::kAdopted, "holdfast has taken its first publish"};
    const auto lock = take_lock();
    if (!lock) continue;
    if (adopted_unit().empty()) break;
    ignore_signals();
    return go_back(minion, taken->error().message, tell);
  }
  return {Ending::kUnchanged, cat(minion.layout.name, " is the minion again")};
}

Outcome revert(const Request& request, const Minion& minion, const config::Paths& paths,
               const Tell& tell) {
  // If holdfast has no master either, to come back to it would help nobody.
  const bool must_connect = !request.force && daemons_status(paths)["connected"].truthy();
  tell(cat("stopping and disabling holdfast, and starting ", minion.layout.name));
  Result<bool> connected = try_salt(minion.layout.unit()).and_then([&]() -> Result<bool> {
    return must_connect ? wait_for_salt_minion(minion.config_dir, request.timeout) : false;
  });
  if (connected) connected = keep_salt(minion.layout.unit()).map([&] { return *connected; });
  if (!connected)
    return fall_back_on_holdfast(minion, connected.error().message, Ending::kRolledBack);
  return {Ending::kReverted,
          cat(minion.layout.name, " is back, ",
              *connected ? "and connected" : "but its connection was not checked")};
}

bool is_so_already(const Request& request, const Minion& minion) {
  const auto runs = [](const std::string& unit) {
    return units::property(unit, "ActiveState") == "active";
  };
  return request.revert ? !minion.adopted && runs(minion.layout.unit())
                        : minion.adopted && runs(kOurUnit);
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
  Result<Minion> minion = which_minion(request);
  if (!minion) return refused(minion);
  if (request.watch) return watch(*minion, tell);
  const std::string_view wanted = request.revert ? minion->layout.name : "holdfast";
  // The stand-in may be an earlier version's, or a state may have written over a part of it.
  if (minion->adopted && check_systemd() && !request.dry_run) {
    if (const Result<> fresh = refresh_stand_in(); !fresh)
      tell("warning: " + fresh.error().message);
  }
  if (check_systemd() && is_so_already(request, *minion)) {
    return {Ending::kUnchanged, cat(wanted, " is the minion already")};
  }
  const Result<> checked = request.revert ? check_before_reverting(*minion)
                                          : check_before_adopting(request, *minion, tell);
  if (!checked) return refused(checked);
  if (request.dry_run) {
    return {Ending::kDryRun,
            cat("would stop and disable ", request.revert ? "holdfast" : minion->layout.name,
                ", and enable and start ", wanted)};
  }

  const config::Paths paths = config::Config::locate(minion->config_dir);
  if (!request.from_job && inside_a_job(paths.cachedir, minion->layout.unit())) {
    return hand_over(request, *minion);
  }
  const auto lock = take_lock();
  if (!lock) return refused(lock);
  // Another switch may have ended while the checks ran.
  minion->adopted = !adopted_unit().empty();
  Result<> quiet = wait_for_jobs(paths.cachedir, request.from_job, tell);
  if (quiet && request.revert && !request.force)
    quiet = wait_for_delivery(paths, request.timeout, tell);
  if (!quiet) return refused(quiet);
  ignore_signals();
  return request.revert ? revert(request, *minion, paths, tell)
                        : adopt(request, *minion, paths, tell);
}

}  // namespace holdfast::adopt
