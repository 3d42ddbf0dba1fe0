#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "agent/cli/commands.h"
#include "agent/cli/output.h"
#include "agent/config/config.h"
#include "agent/masters/message.h"
#include "agent/trial/guard/client.h"
#include "agent/trial/guard/watcher.h"
#include "agent/trial/store.h"
#include "agent/trial/trials.h"
#include "base/io/process.h"
#include "base/user.h"

namespace holdfast::cli {
namespace {

constexpr int kExitUndone = 4;
constexpr int kExitCutOff = 5;
constexpr Duration kShutdownSweep = 1s;

// A process that runs the command once it is let go, so that the trial can name it beforehand.
class HeldCommand {
 public:
  static Result<HeldCommand> start(std::vector<std::string> words, bool keep_off_output) {
    auto leave = io::make_socket_pair();
    if (!leave) return pass_on(leave);
    (void)std::signal(SIGCHLD, SIG_DFL);
    const pid_t pid = fork();
    if (pid < 0) return fail_errno("cannot start the command");
    if (pid > 0) return HeldCommand(pid, std::move(leave->first));

    leave->first.reset();
    if (char go = 0; read(leave->second.get(), &go, 1) != 1) _exit(EXIT_FAILURE);
    if (keep_off_output) dup2(STDERR_FILENO, STDOUT_FILENO);
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
    execvp(pointers[0], pointers.data());
    std::ignore =
        write_all(leave->second.get(), fail_errno("cannot run ", words[0]).value().message);
    _exit(EXIT_FAILURE);
  }

  [[nodiscard]] pid_t pid() const { return pid_; }

  guard::Ending run(const std::string& id) {
    (void)std::signal(SIGPIPE, SIG_IGN);
    // As system() does. The keyboard reaches the command too, and a change that it ends is undone.
    const auto on_interrupt = std::signal(SIGINT, SIG_IGN);
    const auto on_quit = std::signal(SIGQUIT, SIG_IGN);
    std::ignore = write_all(leave_.get(), "!");
    std::string error(512, '\0');
    error.resize(
        static_cast<size_t>(std::max<ssize_t>(read(leave_.get(), error.data(), error.size()), 0)));
    int status = 0;
    while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
    }
    (void)std::signal(SIGINT, on_interrupt);
    (void)std::signal(SIGQUIT, on_quit);
    if (!error.empty()) return {id, false, error};
    if (status == 0) return {id};
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    // A shutdown sends these to us as well, and a change that reboots is judged afterwards.
    if (signal == SIGTERM || signal == SIGHUP) std::this_thread::sleep_for(kShutdownSweep);
    return {id, true,
            signal != 0 ? cat("the command was ended by signal ", signal)
                        : cat("the command exited with status ", WEXITSTATUS(status))};
  }

 private:
  HeldCommand(pid_t pid, UniqueFd leave) : pid_(pid), leave_(std::move(leave)) {}

  pid_t pid_;
  UniqueFd leave_;
};

Result<guard::Request> guard_request(const Arguments& arguments) {
  const std::vector<std::string> command = arguments.texts("command");
  if (command.empty()) return fail("name the command that makes the change, after --");
  std::error_code no_directory;
  const std::filesystem::path here = std::filesystem::current_path(no_directory);
  // The arguments may hold a secret.
  guard::Request request{.id = masters::new_uid(),
                         .name = cat("guard of `", command.front(), '`'),
                         .undo = std::string(trim(arguments.text("undo").value_or(""))),
                         .directory = here,
                         .path = variable("PATH"),
                         .caller = getpid()};
  for (const std::string& file : arguments.texts("file")) {
    if (file.empty()) return fail("--file needs a path");
    request.files.push_back(here / expand_home(file));
  }
  if (arguments.texts("undo").size() > 1)
    return fail("give --undo once, with `;` between its commands");
  if (request.files.empty() && request.undo.empty()) {
    return fail("give --file or --undo: without them nothing could be undone");
  }
  if (const auto text = arguments.text("timeout")) {
    const int64_t seconds = parse_integer(*text).value_or(0);
    if (seconds < trial::kShortestTimeout / 1s || seconds > trial::kLongestTimeout / 1s) {
      return fail("--timeout takes whole seconds, ", trial::kShortestTimeout / 1s, " to ",
                  trial::kLongestTimeout / 1s);
    }
    request.timeout = static_cast<double>(seconds);
  }
  return request;
}

int show_verdict(const Arguments& arguments, const Value& trial) {
  const std::string_view state = trial["state"].text();
  const int code = state == "kept" || state == "unproven" || state == "proving" ? kExitOk
                   : state == "withdrawn"                                       ? kExitFailed
                   : state == "undone"                                          ? kExitUndone
                                                                                : kExitCutOff;
  if (arguments.json) {
    print_json(trial);
  } else if (code == kExitOk) {
    print(paint(trial["comment"].text(), state == "kept" ? Colour::kGreen : Colour::kYellow) +
          '\n');
  } else {
    report_failure(arguments, trial["comment"].text());
  }
  return code;
}

int run_guard(const Arguments& arguments) {
  Result<guard::Request> request = guard_request(arguments);
  if (!request) return report_failure(arguments, request.error().message, kExitUsage);
  // Before the change, which may break the config.
  const config::Paths paths = config::Config::locate(arguments.config_dir);
  const guard::Places places{paths.state_dir, paths.run_dir};

  Result<HeldCommand> command = HeldCommand::start(arguments.texts("command"), arguments.json);
  if (command) request->command = command->pid();
  const Result<Value> armed = command ? guard::begin(places, *request) : pass_on(command);
  if (!armed) return report_failure(arguments, "Not begun: " + armed.error().message);
  if ((*armed)["state"].text() != "changing") return show_verdict(arguments, *armed);

  const Result<Value> verdict = guard::finish(places, *request, command->run(request->id));
  if (verdict) return show_verdict(arguments, *verdict);
  return report_failure(
      arguments, cat("No verdict: ", verdict.error().message, ". The trial goes on when it starts"),
      kExitCutOff);
}

Result<> watch_without_daemon(const Arguments& arguments) {
  const config::Paths paths = config::Config::locate(arguments.config_dir);
  const guard::Places places{paths.state_dir, paths.run_dir};
  if (!path_exists(places.store())) return {};
  // Whoever owns the state has written the undo, which must get no more rights than they have.
  if (Result<> became = switch_to_owner_of(places.state_dir); !became) return became;
  const auto trials = trial::read_trials(places.store());
  if (!trials) return pass_on(trials);
  if (std::ranges::all_of(*trials, &trial::Trial::over)) return {};
  return guard::watch(places, arguments.text("after-undo").value_or(""));
}

int watch_guards(const Arguments& arguments) {
  const auto state_dir = arguments.text("state-dir");
  const auto run_dir = arguments.text("run-dir");
  if (state_dir && !run_dir) return report_failure(arguments, "name both directories", kExitUsage);
  const Result<> watched =
      run_dir ? guard::watch({state_dir.value_or(""), *run_dir}) : watch_without_daemon(arguments);
  return watched ? kExitOk : report_failure(arguments, watched.error().message);
}

}  // namespace

std::vector<Command> guard_commands() {
  using Kind = Parameter::Kind;
  return {
      {.name = "guard",
       .summary = "Run the command after `--`, and undo its change unless a master then answers a "
                  "new connection",
       .parameters =
           {{Kind::kValues, "file",
             "A file or directory to save, and to put back. Repeat it for more", "PATH"},
            {Kind::kValues, "undo", "A shell command to run once the files are put back",
             "COMMAND"},
            {Kind::kValue, "timeout",
             "How long the machine may be without a new connection; by default `[trial] timeout`",
             "SECONDS"},
            {Kind::kCommand, "command", "What makes the change. It is undone if it fails, too"}},
       .example = "holdfast guard --file /etc/nftables.conf --undo 'nft -f /etc/nftables.conf' -- "
                  "sh -c 'cp new.conf /etc/nftables.conf && nft -f /etc/nftables.conf'",
       .exit_codes = {{kExitOk, "the change is kept"},
                      {kExitFailed, "it was not begun"},
                      {kExitUndone, "it was undone"},
                      {kExitCutOff, "it was undone, and the machine is still cut off"}},
       .run = run_guard},
      {.name = std::string(guard::kWatcherCommand),
       .summary = "Watch the guards that are open. The daemon starts this, and so does each boot",
       .parameters = {{Kind::kOptional, "state-dir",
                       "The daemon's `[paths] state_dir`; by default the config's, as its owner"},
                      {Kind::kOptional, "run-dir", "Its `run_dir`"},
                      {Kind::kValue, "after-undo",
                       "Without those two: a shell command that starts the daemon", "COMMAND"}},
       .example = "holdfast watch-guards /var/lib/holdfast /run/holdfast",
       .exit_codes = {{kExitOk, "no guard is open, or another process watches them"},
                      {kExitFailed, "their store cannot be used"}},
       .run = watch_guards}};
}

}  // namespace holdfast::cli
