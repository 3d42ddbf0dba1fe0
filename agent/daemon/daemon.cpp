// Builds the parts of the daemon, joins them, and takes them down in order.
#include "agent/daemon/daemon.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "agent/config/last_good.h"
#include "agent/daemon/detach.h"
#include "agent/daemon/failed_start.h"
#include "agent/daemon/fips_mode.h"
#include "agent/daemon/goodbye.h"
#include "agent/daemon/identity_claim.h"
#include "agent/daemon/job_layer.h"
#include "agent/daemon/link_options.h"
#include "agent/daemon/operator_tools.h"
#include "agent/daemon/own_config.h"
#include "agent/daemon/python_options.h"
#include "agent/daemon/run_as.h"
#include "agent/daemon/self_report.h"
#include "agent/daemon/spool_options.h"
#include "agent/daemon/state_owner.h"
#include "agent/daemon/trial_layer.h"
#include "agent/link/link.h"
#include "agent/python/master_function.h"
#include "agent/spool/storage.h"
#include "base/clock.h"
#include "base/io/background_writer.h"
#include "base/io/mailbox.h"
#include "base/io/process.h"
#include "base/io/system_watch.h"
#include "base/io/watchers.h"
#include "base/log.h"
#include "base/log_queue.h"
#include "base/version.h"

namespace holdfast {
namespace {

// These would end the process until the loop has handlers for them, so till then they wait.
void hold_operators_signals(bool hold) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGHUP, SIGUSR1, SIGUSR2}) sigaddset(&signals, number);
  pthread_sigmask(hold ? SIG_BLOCK : SIG_UNBLOCK, &signals, nullptr);
}

// A core would hold the minion's key and pillar. Unlike a limit or a coredump_filter, this is not
// inherited by the programs that we start.
void forbid_core_dumps() { prctl(PR_SET_DUMPABLE, 0); }

void prepare_process() {
  io::protect_from_oom_killer();
  forbid_core_dumps();
  // If a standard descriptor is closed, a socket would take its number and receive the log.
  for (int fd = 0; fd <= STDERR_FILENO;) {
    fd = open("/dev/null", O_RDWR);
    if (fd < 0) break;
    if (fd > STDERR_FILENO) close(fd);
  }
  hold_operators_signals(true);
  // Left ignored by whoever started us, it would cost every child's exit status.
  (void)std::signal(SIGCHLD, SIG_DFL);
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);
  // Left to itself, glibc keeps a heap for each thread, and the memory of every large result.
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, 128 * 1024);
}

void configure_log(const config::Config& config, const RunOptions& run) {
  const auto level = [](const std::string& name) {
    return log::parse_level(name).value_or(log::Level::kWarning);
  };
  const std::string file_level = config.text("log_level_logfile");
  log::write_in_background();
  std::ignore = log::configure(
      {.stderr_level = level(run.log_level.value_or(config.text("log_level"))),
       .file = config.paths().log_file,
       .file_level = level(file_level.empty() ? config.text("log_level") : file_level)});
}

// From the signal, while the hooks run. It ends before the alarm below, so that the log can say so.
constexpr Duration kLongestWaitForDisk = 1400ms;

// Whatever hangs, a disk for one, the process ends in time. All that it promised is on disk
// already.
void exit_soon_regardless(int exit_code) {
  (void)std::signal(
      SIGALRM, exit_code == EXIT_SUCCESS ? +[](int) { _exit(EXIT_SUCCESS); }
                                         : +[](int) { _exit(EXIT_FAILURE); });
  const itimerval limit{.it_value = {.tv_sec = 1, .tv_usec = 700'000}};
  setitimer(ITIMER_REAL, &limit, nullptr);
}

Result<> check_reloadable(const config::Config& running, const config::Config& next) {
  config::Paths paths = next.paths();
  paths.log_file = running.paths().log_file;
  if (next.id() != running.id())
    return fail(next.id_origin().describe(), ": id: a change needs a restart");
  if (paths != running.paths())
    return fail("a change of root_dir, or of a directory in it, needs a restart");
  for (const std::string_view key : {"user", "umask"}) {
    if (next.value(key) != running.value(key)) {
      return fail(next.origin(key).describe(), ": ", key, ": a change needs a restart");
    }
  }
  return check_same_provider(running, next);
}

// What `minion.restart` needs to start another like this one.
Value describe_launch(const RunOptions& run) {
  constexpr size_t kLongestCommandLine = size_t{1} << 20U;
  std::error_code no_directory;
  return Value::map(
      {{"background", run.background},
       {"oom_score", read_file("/proc/self/oom_score_adj", 16).value_or("0")},
       {"command", Value::bytes(read_file("/proc/self/cmdline", kLongestCommandLine).value_or(""))},
       {"directory", Value::bytes(std::filesystem::current_path(no_directory))}});
}

// Null if there is none.
using LastGood = std::shared_ptr<const config::LastGoodStore>;
constexpr std::string_view kNoLastGood =
    "no copy of the config is kept for a start that refuses it";

LastGood open_last_good(const config::Paths& paths) {
  auto store = config::LastGoodStore::open(paths);
  if (store) return std::make_shared<config::LastGoodStore>(std::move(*store));
  log::warning(kNoLastGood, ": ", store.error().message);
  return nullptr;
}

class Daemon {
 public:
  Daemon(RunOptions run, config::Starting starting, IdentityClaim claim, LastGood last_good,
         Value launch)
      : run_(std::move(run)),
        config_(std::move(starting.config)),
        claim_(std::move(claim)),
        last_good_(std::move(last_good)),
        groups_(config_.groups()),
        trials_(loop_, config_,
                {.link_options = [this] { return options_of_link(); },
                 .autosign_grains = [this] { return autosign_grains(); },
                 .apply_config =
                     [this] {
                       if (!exit_code_) apply_config();
                     }}),
        link_(loop_, options_of_link(),
              {.on_give_up = [this](const std::string& why) { give_up(why); },
               .autosign_grains = [this] { return autosign_grains(); },
               .on_new_key = [this] { trials_.connection().key_retired(); },
               .on_pinned = [this] { trials_.connection().keys_worked(); }},
              config_.paths().state_dir / "dropping"),
        jobs_(loop_, config_, link_,
              {.condition = [this] { return tools_.condition(); },
               .ask = [this](std::string_view name,
                             auto reply) { reports_.ask(name, std::move(reply)); }},
              run_.log_level.value_or("")),
        tools_(
            loop_, config_, link_, [this] { return reload(); },
            [this](const std::string& tag, Value data) { jobs_.send_event(tag, std::move(data)); }),
        reports_(loop_, tools_, config_.paths().config_dir),
        system_(loop_, [this](io::SystemChange change) { system_changed(change); }) {
    trials_.join(link_, jobs_, tools_);
    tools_.add_status([this] { return jobs_.status(); });
    for (const std::string_view command : JobLayer::kCommands) {
      tools_.add_command(std::string(command),
                         [this, command](const Value& arguments, control::ControlReply reply) {
                           jobs_.control(command, arguments, std::move(reply));
                         });
    }
    tools_.add_command("launch", [launch = std::move(launch)](
                                     const Value&, control::ControlReply reply) { reply(launch); });
    if (!starting.refusal.empty()) tools_.report_refused_start(starting.refusal);
    keep_config();
    ask_master_function();
    tools_.start();
  }

  int run() {
    loop_.run();
    loop_.run_until([this] { return last_good_writer_.idle(); },
                    stopped_at_ + kLongestWaitForDisk - mono_now());
    jobs_.wait_for_disk(stopped_at_ + kLongestWaitForDisk - mono_now());
    claim_.withdraw();
    log::flush();
    trials_.connection().flush();
    return exit_code_.value_or(EXIT_FAILURE);
  }

 private:
  [[nodiscard]] link::Options options_of_link() const {
    link::Options options = link_options(config_, groups_);
    trials_.connection().hold_back(options);
    // Nothing would start it again.
    if (run_.background) options.timing.give_up_after.reset();
    return options;
  }

  void ask_master_function() {
    master_function_.reset();
    if (!config_.master_function()) return;
    master_function_.emplace(loop_, python_options(config_),
                             [this](const Value& names) -> Result<> {
                               auto groups = config_.groups_from(names);
                               if (!groups) return pass_on(groups);
                               groups_ = std::move(*groups);
                               apply_config();
                               return {};
                             });
  }

  [[nodiscard]] Value autosign_grains() const {
    const std::vector<std::string> names = config_.texts("autosign_grains");
    if (names.empty()) return {};
    const Value grains = jobs_.grains();
    Value chosen;
    for (const std::string& name : names) chosen.set(name, grains[name]);
    return chosen;
  }

  Result<std::vector<std::string>> reload() {
    if (exit_code_) return fail("the daemon is stopping");
    auto next = config::Config::load(run_.config_dir, config_.id(), run_.overrides);
    if (!next) return pass_on(next);
    if (auto allowed = check_reloadable(config_, *next); !allowed) return pass_on(allowed);
    put_in_force(std::move(*next));
    return config_.warnings();
  }

  void put_in_force(config::Config next) {
    config_ = std::move(next);
    keep_config();
    configure_log(config_, run_);
    // A master function's last answer holds until its next.
    if (!config_.master_function()) groups_ = config_.groups();
    trials_.connection().config_changed();
    // Only now, since a new mode hides when the file was edited.
    protect_own_config(config_);
    apply_config();
    ask_master_function();
  }

  void keep_config() {
    if (!last_good_) return;
    last_good_writer_.submit(
        [store = last_good_, bytes = config_.snapshot().encode()] { return store->keep(bytes); });
  }

  void apply_config() {
    link_.reconfigure(options_of_link());
    jobs_.reconfigure(config_);
    tools_.reconfigure(config_);
  }

  void system_changed(io::SystemChange change) {
    log::debug("Checking the masters: ", io::describe(change));
    if (change == io::SystemChange::kClock && !std::exchange(announcing_, true)) {
      // The process ends without destroying this.
      mailbox_.run_off_loop([this] { claim_.announce(); }, [this] { announcing_ = false; });
    }
    link_.check_now();
  }

  void give_up(const std::string& why) {
    log::error("Giving up, as master_tries says (", why, ")");
    stop(EXIT_FAILURE);
  }

  void stop(int exit_code) {
    if (exit_code_) return;
    exit_code_ = exit_code;
    stopped_at_ = mono_now();
    exit_soon_regardless(exit_code);
    log::info("Stopping");
    master_function_.reset();
    jobs_.stop();
    goodbye_.emplace(loop_, config_.paths().run_dir,
                     std::bind_front(&JobLayer::say_goodbye, &jobs_), [this] {
                       link_.shut_down();
                       tools_.stop([this] { loop_.stop(); });
                     });
  }

  RunOptions run_;
  config::Config config_;
  IdentityClaim claim_;
  LastGood last_good_;
  std::vector<config::Group> groups_;
  std::optional<int> exit_code_;
  MonoTime stopped_at_ = mono_now();
  bool announcing_ = false;

  io::Loop loop_;
  io::Mailbox mailbox_{loop_};
  io::BackgroundWriter last_good_writer_{loop_, std::string(kNoLastGood)};
  io::Signal terminated_{loop_, SIGTERM, [this] { stop(EXIT_SUCCESS); }};
  io::Signal interrupted_{loop_, SIGINT, [this] { stop(EXIT_SUCCESS); }};
  io::Signal continued_{loop_, SIGCONT, [this] { link_.check_now(); }};
  TrialLayer trials_;
  link::Link link_;
  JobLayer jobs_;
  OperatorTools tools_;
  SelfReport reports_;
  io::SystemWatch system_;
  std::optional<python::MasterFunction> master_function_;
  std::optional<Goodbye> goodbye_;
};

constexpr size_t kLargestSchedule = size_t{16} << 20U;

// A restart of the machine takes salt-minion's claim with it. But salt-minion also rewrites its
// schedule at each start, before it takes a job, and the daemon writes its spool at each stop.
bool salt_minion_has_run(const config::Config& config, const IdentityClaim& claim) {
  const auto spool_written = spool::last_written(spool_directory(config.paths()));
  const auto is_newer_schedule = [&config, &spool_written](const std::string& file) {
    if (!file.ends_with("/_schedule.conf") || modified_at(file) <= spool_written) return false;
    const std::string text = read_file(file, kLargestSchedule).value_or("");
    if (text.find("# Written by holdfast.") != std::string::npos) return false;
    // People and formulas write that file too, but not this job of Salt's own.
    const Result<Value> content = config::read_yaml_file(file);
    const Value mine = config.values()["mine_enabled"];
    return !content || (*content)["schedule"].find("__mine_interval") != nullptr ||
           (!mine.is_nil() && !mine.truthy());
  };
  return claim.follows_salt_minion() || std::ranges::any_of(config.files(), is_newer_schedule);
}

Error refuse_to_start(const Error& error) {
  for (const std::string_view line : split(error.message, "\n")) {
    log::at(log::Level::kCritical, "Cannot start: ", line);
  }
  log::flush();
  return error;
}

// With no config to go by, the cause goes to the log file and the history that the files suggest.
Error refuse_files(const Error& error, const RunOptions& options) {
  config::Paths paths = config::Config::locate(options.config_dir);
  if (const auto named = options.overrides.find("log_file"); named != options.overrides.end()) {
    paths.log_file = named->second.value.text().starts_with('/') ? named->second.value.text() : "";
  }
  if (!path_exists(paths.config_dir)) return refuse_to_start(error);
  std::ignore = log::configure({.file = paths.log_file});
  refuse_to_start(error);
  if (!path_exists(paths.state_dir)) return error;
  if (const auto claim = IdentityClaim::take(paths)) record_failed_start(paths, error.message);
  return error;
}

void log_start(const config::Starting& starting) {
  log::info("holdfast ", version(), " is starting as minion ", starting.config.id());
  if (!starting.refusal.empty()) {
    for (const std::string_view line : split(starting.refusal, "\n"))
      log::at(log::Level::kCritical, line);
    log::at(log::Level::kCritical,
            "the config is refused; the last good one stays in force. Mend the files, and run "
            "`holdfast reload`");
  }
  for (const std::string& warning : starting.config.warnings()) log::warning(warning);
}

}  // namespace

Error run_daemon(const RunOptions& options) {
  Value launch = describe_launch(options);
  prepare_process();
  std::optional<Background> background;
  // A container ends with its first process, so that one cannot go to the background.
  if (getpid() == 1) {
    if (const auto left = leave_init_behind(); !left) return refuse_to_start(left.error());
  } else if (options.background) {
    auto entered = Background::enter();
    if (!entered) return refuse_to_start(entered.error());
    background = std::move(*entered);
  }
  auto starting = config::starting_config(options.config_dir, options.overrides);
  if (!starting) return refuse_files(starting.error(), options);
  const config::Config* config = &starting->config;
  if (auto obeyed = obey_fips_mode(*config); !obeyed) return refuse_files(obeyed.error(), options);
  auto claim = IdentityClaim::take(config->paths());
  if (!claim) return refuse_to_start(claim.error());
  configure_log(*config, options);
  // Before the announcement, which overwrites a part of the evidence.
  if (salt_minion_has_run(*config, *claim) &&
      spool::declare_ledger_interrupted(spool_directory(config->paths()))) {
    log::warning(
        "salt-minion has run since holdfast last did: jobs from before now are refused if they "
        "come again");
  }
  claim->announce();
  log_start(*starting);
  if (const auto remembered = config->remember_id(); !remembered)
    log::warning(remembered.error().message);
  protect_own_config(*config);
  const std::filesystem::path former_state_dir = TrialLayer::former_state_dir(config->paths());
  LastGood last_good = open_last_good(config->paths());
  Result<> settled = run_as_configured(*config, claim->pid_file());
  // Again, since a change of user sets it to fs.suid_dumpable.
  forbid_core_dumps();
  if (settled) settled = take_over_state(config->paths().state_dir, config->id());
  if (!settled) {
    claim->withdraw();
    refuse_to_start(settled.error());
    record_failed_start(config->paths(), settled.error().message);
    return settled.error();
  }
  TrialLayer::bring_along(former_state_dir, config->paths());

  if (background) {
    // So that no file system is kept busy. A relative root_dir still needs the working directory.
    if (config->text("root_dir").starts_with('/') && chdir("/") != 0)
      log::warning("cannot enter /");
    log::flush();
    Background::close_standard_streams();
  }
  Daemon daemon(options, std::move(*starting), std::move(*claim), std::move(last_good),
                std::move(launch));
  hold_operators_signals(false);
  if (background) background->report_up();
  // Not by return: a thread may be stuck in a name look-up or on a disk, and nothing is left to do.
  std::_Exit(daemon.run());
}

}  // namespace holdfast
