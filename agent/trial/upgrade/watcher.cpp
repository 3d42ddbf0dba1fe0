// Watches the trial of an upgrade. packaging/scripts/upgrade runs it, and prefers the previous
// version's copy, so its arguments and exit codes must stay as they are.
//
// usage: holdfast-upgrade-watcher DIRECTORY ID NAME PROGRAM PREVIOUS_PROGRAM UNDO_COMMAND...
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <memory>
#include <span>

#include "agent/operator/units/units.h"
#include "agent/trial/driver.h"
#include "agent/trial/store.h"
#include "agent/trial/upgrade/judge.h"
#include "agent/trial/upgrade/last_upgrade.h"
#include "base/clock.h"
#include "base/io/run_program.h"
#include "base/json.h"
#include "base/log.h"

namespace holdfast::upgrade {
namespace {

using trial::State;
using trial::Trial;

enum Exit { kKept = 0, kCannotWatch = 1, kServiceStopped = 3, kUndone = 4 };

constexpr size_t kArgumentsBeforeUndo = 6;
// For a previous version that does not tell its [trial] timeout.
constexpr Duration kUsualTimeout = 120s;
// Time for two of systemd's restarts.
constexpr Duration kShortestTimeout = 20s;
constexpr Duration kStatusLimit = 15s;

struct Arguments {
  std::string directory;
  std::string id;
  std::string name;
  std::string program;
  std::string previous_program;
  std::vector<std::string> undo;
};

Value ask(const std::string& program, const char* command, Duration limit) {
  const Result<io::Finished> finished = io::run_to_end({program, command, "--json"}, limit);
  Value answer = finished ? parse_json(finished->output).value_or(Value()) : Value();
  return answer["masters"].is_list() ? std::move(answer) : Value();
}

struct Look {
  Sight sight;
  bool stopped = false;
};

Look look_at_service(const std::string& program, Duration limit) {
  auto unit = units::properties(units::kOurUnit,
                                "LoadState,ActiveState,SubState,Job,InvocationID,NRestarts,"
                                "ExecMainCode,ExecMainStatus");
  Sight sight{.unit_is_broken = unit["LoadState"] == "bad-setting" || unit["LoadState"] == "error",
              .ready = unit["ActiveState"] == "active" || unit["ActiveState"] == "reloading",
              .run = unit["InvocationID"],
              .restarts = parse_integer(unit["NRestarts"]).value_or(0)};
  if (unit["SubState"].starts_with("auto-restart")) {
    sight.gave_up = unit["ExecMainCode"] == cat(int{CLD_EXITED}) && unit["ExecMainStatus"] == "1";
  }
  if (sight.ready) sight.status = ask(program, "status", std::min(limit, kStatusLimit));
  const bool stopped =
      unit["ActiveState"] == "inactive" && unit["Job"].empty() && !sight.unit_is_broken;
  return {std::move(sight), stopped};
}

// The master may have come back while the daemon waits out a long back-off.
void make_daemon_try_now() {
  const int64_t pid = parse_integer(units::property(units::kOurUnit, "MainPID")).value_or(0);
  if (pid > 1) kill(static_cast<pid_t>(pid), SIGCONT);
}

Duration timeout_of(const Value& before) {
  const double seconds =
      before["trial_timeout_seconds"].as_double().value_or(to_seconds(kUsualTimeout));
  return std::clamp(from_seconds(seconds), kShortestTimeout, trial::kLongestTimeout);
}

class Watcher {
 public:
  Watcher(const Arguments& arguments, const Value& before, std::vector<Trial> stored)
      : arguments_(arguments),
        timeout_(timeout_of(before)),
        judge_(before, timeout_),
        driver_(
            loop_, arguments.directory, std::move(stored),
            {.prepare = [](const Trial&) { return true; },
             .undo =
                 [command = arguments.undo](const Trial&) {
                   const Result<std::string> undone = io::run_program(command);
                   return undone ? "" : printable(undone.error().message, 500);
                 },
             // The script reports, also when there is no watcher.
             .report = [this](const Trial&, auto done) { mailbox_.post([done] { done(true); }); },
             .prove = std::bind_front(&Watcher::prove, this),
             .stop = [](const Trial&) {},
             .on_published = [this] { show(); }}) {}

  Exit run() {
    if (driver_.trials().published().empty()) {
      const Result<> begun =
          driver_.begin({.id = arguments_.id, .name = arguments_.name, .timeout = timeout_});
      HOLDFAST_CHECK(begun.has_value());
    }
    mailbox_.post([this] { show(); });
    loop_.run();
    return exit_;
  }

 private:
  void end(Exit exit) {
    exit_ = exit;
    loop_.stop();
  }

  void show() {
    const std::vector<Trial>& trials = driver_.trials().published();
    if (trials.empty()) return;
    const Trial& trial = trials.front();
    if (trial.state == State::kChanging) return driver_.changed(trial.id);
    if (trial.state == State::kWithdrawn) {
      log::error("The trial cannot be stored: ", trial.cause);
      return end(kCannotWatch);
    }
    if (std::string json = format_json(to_value(trial), true) + '\n'; json != shown_) {
      shown_ = std::move(json);
      log::info(describe(trial));
      const Result<> written = replace_file(arguments_.directory + kTrialFile, shown_, 0644);
      if (!written) log::error(written.error().message);
    }
    if (trial.over()) end(trial.state == State::kKept ? kKept : kUndone);
  }

  void prove(Duration limit, std::function<void(const trial::Proof&)> done) {
    const auto look = std::make_shared<Look>();
    mailbox_.run_off_loop(
        [look, limit, program = arguments_.program] { *look = look_at_service(program, limit); },
        [this, look, done = std::move(done)] {
          if (!driver_.trials().published().front().on_trial()) {
            return done(judge_.judge_after_undo(look->sight));
          }
          if (look->stopped) return end(kServiceStopped);
          done(judge_.judge(look->sight, mono_now()));
          if (judge_.take_wish_for_doctor(mono_now())) ask_previous_doctor();
        });
  }

  void ask_previous_doctor() {
    const auto report = std::make_shared<Value>();
    mailbox_.run_off_loop(
        [report, program = arguments_.previous_program] {
          *report = ask(program, "doctor", io::kProgramLimit);
          const auto usable = [](const Value& master) { return master["usable"].truthy(); };
          if (std::ranges::any_of((*report)["masters"].items(), usable)) make_daemon_try_now();
        },
        [this, report] { judge_.handle_doctor(std::move(*report), mono_now()); });
  }

  Arguments arguments_;
  Duration timeout_;
  Judge judge_;
  std::string shown_;
  Exit exit_ = kCannotWatch;
  io::Loop loop_;
  io::Mailbox mailbox_{loop_};
  trial::Driver driver_;
};

Exit watch(std::span<char*> words) {
  if (words.size() <= kArgumentsBeforeUndo) return kCannotWatch;
  const std::span<char*> undo = words.subspan(kArgumentsBeforeUndo);
  const Arguments arguments{words[1], words[2], words[3],
                            words[4], words[5], {undo.begin(), undo.end()}};
  Result<std::vector<Trial>> stored = trial::open_trials(arguments.directory);
  if (!stored) {
    log::error(stored.error().message);
    return kCannotWatch;
  }
  return Watcher(arguments, read_object(arguments.directory + kBeforeFile), std::move(*stored))
      .run();
}

}  // namespace
}  // namespace holdfast::upgrade

int main(int count, char** words) {
  using namespace holdfast;  // NOLINT(google-build-using-namespace)
  // With no arguments it only shows that it can run.
  if (count == 1) return 0;
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  std::ignore = log::configure({.stderr_level = log::Level::kInfo});
  return upgrade::watch({words, static_cast<size_t>(count)});
}
