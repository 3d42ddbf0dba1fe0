#include "agent/trial/guard/watcher.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <list>

#include "agent/operator/control/control.h"
#include "agent/operator/hooks/hook_run.h"
#include "agent/python/codec.h"
#include "agent/trial/driver.h"
#include "agent/trial/guard/descendants.h"
#include "agent/trial/guard/saved_files.h"
#include "agent/trial/store.h"
#include "base/clock.h"
#include "base/io/environment.h"
#include "base/process_stat.h"

namespace holdfast::guard {
namespace {

using trial::State;
using trial::Trial;

constexpr Duration kLookInterval = 200ms;
constexpr Duration kLinger = 2s;
constexpr Duration kDaemonsMargin = 500ms;
constexpr Duration kLongestLookBefore = 15s;
constexpr Duration kShortestUndoLimit = 30s;
constexpr size_t kLongestText = 65536;
constexpr std::string_view kCopySuffix = ".files";
// systemd's, from the moment that `shutdown` is called.
constexpr const char* kShutdownFile = "/run/systemd/shutdown/scheduled";

// A pid is used again, so a process is known by its start too.
struct Plan {
  Request request;
  int64_t caller_start = 0;
  int64_t command_start = 0;

  [[nodiscard]] bool caller_lives() const { return lives(request.caller, caller_start); }
  [[nodiscard]] bool command_lives() const { return lives(request.command, command_start); }
  static bool lives(pid_t pid, int64_t start) {
    const ProcessStat stat = process_stat(pid);
    return pid > 1 && stat.alive && stat.start_ticks == start;
  }

  HOLDFAST_FIELDS(plan, request, caller_start, command_start)
};

Plan plan_of(const Trial& trial) { return python::decode<Plan>(trial.plan).value_or(Plan()); }

std::string copy_of(const Places& places, const Trial& trial) {
  return cat(places.store(), '/', trial.id, kCopySuffix);
}

Result<Value> ask_daemon(const Places& places, std::string_view command, Value arguments,
                         Duration limit) {
  return control::call_daemon(control::control_socket_path(places.run_dir), command,
                              std::move(arguments), limit);
}

Result<> run_shell(std::vector<std::string> arguments, const std::string& path, Duration limit) {
  std::vector<std::string> environment = io::child_environment();
  if (!path.empty()) {
    std::erase_if(environment, [](const std::string& one) { return one.starts_with("PATH="); });
    environment.push_back("PATH=" + path);
  }
  io::Loop loop;
  std::optional<Result<>> outcome;
  const hooks::HookRun run(
      loop, "/bin/sh", std::move(environment), limit,
      [&outcome](const Result<>& end) { outcome = end; }, std::move(arguments));
  loop.run_until([&outcome] { return outcome.has_value(); }, 2 * limit);
  return outcome.value_or(fail("did not end"));
}

// `reboot` returns, and a master still answers, before the change has had its effect.
bool is_going_down(std::optional<WallTime> scheduled_before) {
  if (const auto now = modified_at(kShutdownFile); now && now != scheduled_before) return true;
  return path_exists("/run/systemd/system") &&
         run_shell({"-c", "test \"$(systemctl is-system-running)\" = stopping"}, "", 1s);
}

// The daemon makes the connection: a master is of no use to a machine whose daemon is gone.
trial::Proof prove(const Places& places, Duration limit) {
  const Result<Value> answer = ask_daemon(
      places, "trial.prove", Value::map({{"seconds", to_seconds(limit)}}), limit + kDaemonsMargin);
  return {answer.has_value(), answer ? "" : answer.error().message};
}

Result<bool> prepare(const Places& places, const Trial& trial) {
  const Request request = plan_of(trial).request;
  if (!request.undo.empty()) {
    if (const Result<> read = run_shell({"-n", "-c", "--", request.undo}, "", 10s); !read) {
      return fail("the shell cannot read the undo command: it ", read.error().message);
    }
  }
  if (const Result<> saved = save_files(request.files, copy_of(places, trial)); !saved) {
    return pass_on(saved);
  }
  if (trial.answered_before) return true;
  // Here a connection that is there already will do, and spares the master a sign-in.
  const Duration limit = std::min(trial.timeout, kLongestLookBefore);
  const Result<Value> answer = ask_daemon(places, "round_trip", {}, limit);
  if (!answer && control::means_no_daemon(answer.error())) return pass_on(answer);
  return answer || prove(places, limit).answered;
}

void stop(const Places& places, const Trial& trial) {
  const Plan plan = plan_of(trial);
  const Value status = ask_daemon(places, "status", {}, kDaemonsMargin).value_or(Value());
  const auto daemon = static_cast<pid_t>(status["pid"].as_int().value_or(0));
  if (plan.command_lives()) kill_descendants(plan.request.command, true, daemon);
  if (plan.request.command == 0 && plan.caller_lives()) {
    kill(plan.request.caller, plan.request.signal);
    kill_descendants(plan.request.caller, false, daemon);
  }
}

std::string undo(const Places& places, const std::string& afterwards, const Trial& trial) {
  const Request request = plan_of(trial).request;
  std::vector<std::string> troubles;
  if (const Result<> restored = restore_files(copy_of(places, trial)); !restored) {
    troubles.push_back(restored.error().message);
  }
  if (!request.undo.empty()) {
    const Result<> ran = run_shell({"-c", R"(cd -- "$1" 2>/dev/null; exec /bin/sh -c -- "$2")",
                                    "sh", request.directory, request.undo},
                                   request.path, std::max(trial.timeout, kShortestUndoLimit));
    if (!ran) troubles.push_back(cat("the undo command ", printable(ran.error().message, 500)));
  }
  if (!afterwards.empty()) std::ignore = run_shell({"-c", afterwards}, "", kShortestUndoLimit);
  return join(troubles, "; ");
}

Result<Trial> trial_for(const Value& arguments) {
  Result<Request> request = python::decode<Request>(arguments);
  if (!request) return pass_on(request);
  if (request->id.size() != 32 ||
      request->id.find_first_not_of("0123456789abcdef") != std::string::npos) {
    return fail("the id is not 32 hex digits");
  }
  const std::string texts =
      cat(join(request->files, " "), request->undo, request->directory, request->path);
  if (texts.size() > kLongestText || texts.find('\0') != std::string::npos) {
    return fail("the paths and the undo command must have no NUL, and ", kLongestText >> 10U,
                " KiB at most");
  }
  const pid_t maker = request->command != 0 ? request->command : request->caller;
  if (maker <= 1 || kill(maker, 0) != 0) {
    return fail("holdfast could not stop the change: run it as the user that holdfast runs as");
  }
  const double seconds = request->timeout < 1e9 && request->timeout > 0 ? request->timeout : 0;
  return Trial{.id = request->id,
               .name = printable(request->name),
               .timeout = from_seconds(seconds),
               .plan = python::encode(Plan{*request, process_stat(request->caller).start_ticks,
                                           process_stat(request->command).start_ticks})};
}

Value refusal(const Error& error) {
  return to_value(Trial{.state = State::kWithdrawn, .cause = error.message});
}

class Watcher {
 public:
  Watcher(const Places& places, const std::string& after_undo, std::vector<Trial> stored)
      : places_(places),
        driver_(loop_, places.store(), std::move(stored),
                {.prepare = std::bind_front(prepare, places),
                 .undo = std::bind_front(undo, places, after_undo),
                 .report = std::bind_front(&Watcher::report, this),
                 .prove = std::bind_front(&Watcher::start_proof, this),
                 .stop = std::bind_front(stop, places),
                 .on_published = [this] { published(); }}) {
    server_.add_command("begin", std::bind_front(&Watcher::begin, this));
    server_.add_command("finish", std::bind_front(&Watcher::finish, this));
  }

  Result<> run() {
    listening_ = server_.listen(places_.socket());
    // What is on trial already needs no client.
    if (!listening_ && driver_.idle()) return listening_;
    look();
    loop_.run();
    for (const std::string& name :
         list_directory(places_.store()).value_or(std::vector<std::string>())) {
      if (name.find(kCopySuffix) != std::string::npos)
        unlink(cat(places_.store(), '/', name).c_str());
    }
    return {};
  }

 private:
  struct Waiter {
    std::string id;
    bool for_verdict;
    control::ControlReply reply;
  };

  void begin(const Value& arguments, control::ControlReply reply) {
    const Result<Trial> trial = trial_for(arguments);
    const Result<> begun = trial ? driver_.begin(*trial) : pass_on(trial);
    if (!begun) return reply(refusal(begun.error()));
    waiters_.push_back({trial->id, false, std::move(reply)});
    answer();
  }

  void finish(const Value& arguments, control::ControlReply reply) {
    const Result<Ending> ending = python::decode<Ending>(arguments);
    if (!ending) return reply(pass_on(ending));
    if (driver_.find(ending->id) == nullptr) {
      return reply(
          Value::map({{"state", "unknown"}, {"comment", "holdfast has no record of this trial"}}));
    }
    const std::string failure = printable(ending->failure, 500);
    ending->began ? driver_.changed(ending->id, failure) : driver_.withdraw(ending->id, failure);
    waiters_.push_back({ending->id, true, std::move(reply)});
    answer();
  }

  void answer() {
    active_at_ = mono_now();
    std::erase_if(waiters_, [this](const Waiter& waiter) {
      const Trial* trial = driver_.find(waiter.id);
      if (trial == nullptr) return false;
      const bool due = trial->over() ||
                       (waiter.for_verdict ? trial->awaits_boot : trial->state == State::kChanging);
      if (due) waiter.reply(to_value(*trial));
      return due;
    });
  }

  // The daemon hears first, so that `status` is never behind what a client was told.
  void published() {
    for (const Trial& trial : driver_.trials().published()) {
      if (trial.over() && driver_.trials().durable()) unlink(copy_of(places_, trial).c_str());
    }
    mailbox_.run_off_loop(
        [places = places_] { std::ignore = ask_daemon(places, "trial.changed", {}, 1s); },
        [this] { answer(); });
  }

  void start_proof(Duration limit, std::function<void(const trial::Proof&)> done) {
    const auto proof = std::make_shared<trial::Proof>();
    mailbox_.run_off_loop(
        [proof, limit, places = places_, scheduled = shutdown_scheduled_] {
          *proof = prove(places, limit);
          proof->going_down = is_going_down(scheduled);
        },
        [proof, done = std::move(done)] { done(*proof); });
  }

  void report(const Trial& trial, std::function<void(bool)> done) {
    const auto sent = std::make_shared<bool>();
    mailbox_.run_off_loop(
        [sent, places = places_, data = to_value(trial)] {
          *sent = ask_daemon(places, "trial.report", data, 10s).has_value();
        },
        [sent, done = std::move(done)] { done(*sent); });
  }

  void look() {
    // After a boot, it is the daemon that makes the directory.
    if (!listening_) listening_ = server_.listen(places_.socket());
    for (const Trial& trial : driver_.trials().published()) {
      if (trial.state != State::kChanging) continue;
      const Plan plan = plan_of(trial);
      if (!plan.caller_lives() && !plan.command_lives()) driver_.changed(trial.id);
    }
    if (!driver_.idle() || !waiters_.empty()) active_at_ = mono_now();
    mono_now() - active_at_ > kLinger ? loop_.stop() : look_.start(kLookInterval);
  }

  Places places_;
  std::optional<WallTime> shutdown_scheduled_ = modified_at(kShutdownFile);
  MonoTime active_at_ = mono_now();
  io::Loop loop_;
  io::Mailbox mailbox_{loop_};
  trial::Driver driver_;
  control::ControlServer server_{loop_};
  Result<> listening_;
  std::list<Waiter> waiters_;
  io::Timer look_{loop_, [this] { look(); }};
};

}  // namespace

Result<UniqueFd> lock_store(const Places& places) {
  if (const Result<> made = make_directories(places.store(), 0700); !made) return pass_on(made);
  UniqueFd lock(open(places.store().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock || flock(lock.get(), LOCK_EX | LOCK_NB) != 0)
    return fail_errno("cannot lock ", places.store());
  return lock;
}

Result<> watch(const Places& places, const std::string& after_undo) {
  prctl(PR_SET_NAME, "holdfast-guard");
  // What it has read of the files may be secret.
  prctl(PR_SET_DUMPABLE, 0);
  for (const int number : {SIGPIPE, SIGHUP, SIGUSR1, SIGUSR2, SIGXFSZ})
    (void)std::signal(number, SIG_IGN);
  const Result<UniqueFd> lock = lock_store(places);
  if (!lock) return lock.error().code == EWOULDBLOCK ? Result<>() : pass_on(lock);
  Result<std::vector<Trial>> stored = trial::open_trials(places.store());
  if (!stored) return pass_on(stored);
  return Watcher(places, after_undo, std::move(*stored)).run();
}

}  // namespace holdfast::guard
