#include "agent/trial/guard/supervisor.h"

#include <unistd.h>

#include <algorithm>

#include "agent/trial/driver.h"
#include "agent/trial/guard/watcher.h"
#include "agent/trial/store.h"
#include "base/io/environment.h"
#include "base/log.h"

namespace holdfast::guard {
namespace {

// The watcher may be an earlier daemon's child, whose end nobody tells us of.
constexpr Duration kSupervisionInterval = 1s;

struct Sight {
  Result<std::vector<trial::Trial>> trials;
  Result<> unwatched;
};

}  // namespace

Supervisor::Supervisor(io::Loop& loop, Places places)
    : loop_(loop),
      places_(std::move(places)),
      timer_(loop, [this] { look(false); }),
      mailbox_(loop) {
  timer_.start(0s);
}

void Supervisor::look(bool needed, Done done) {
  needed_ = needed_ || needed;
  if (done) waiting_.push_back(std::move(done));
  again_ = reading_;
  if (!reading_) read();
}

void Supervisor::read() {
  reading_ = true;
  const bool needed = std::exchange(needed_, false);
  const auto sight = std::make_shared<Sight>();
  const auto wants_watcher = [sight, needed] {
    if (!sight->trials) return sight->trials.error().code == EBADMSG;
    return needed || !std::ranges::all_of(*sight->trials, &trial::Trial::settled);
  };
  mailbox_.run_off_loop(
      [sight, wants_watcher, places = places_, has_child = watcher_.has_value()] {
        sight->trials = trial::read_trials(places.store());
        // Trying the lock might take it from under a child that is just starting.
        sight->unwatched = has_child || !wants_watcher()
                               ? tl::unexpected(Error{"", EWOULDBLOCK})
                               : lock_store(places).map([](const UniqueFd&) {});
      },
      [this, sight, wants_watcher, waiting = std::exchange(waiting_, {})] {
        reading_ = false;
        Result<> outcome;
        if (sight->unwatched) {
          outcome = start_watcher();
        } else if (sight->unwatched.error().code != EWOULDBLOCK) {
          outcome = sight->unwatched;
        } else if (!sight->trials && !wants_watcher()) {
          outcome = pass_on(sight->trials);
        }
        const std::string problem = outcome ? "" : outcome.error().message;
        if (std::exchange(problem_, problem) != problem && !outcome) {
          log::error("Guards cannot be watched: ", problem);
        }
        if (sight->trials) {
          trial::log_changes(trials_, *sight->trials);
          trials_ = *sight->trials;
        }
        if (wants_watcher() || watcher_) timer_.start(kSupervisionInterval);
        for (const Done& done : waiting) done(outcome);
        if (std::exchange(again_, false) && !reading_) read();
      });
}

Result<> Supervisor::start_watcher() {
  // This very program, also if an upgrade has replaced its file.
  auto process = io::Process::spawn(
      loop_,
      {.program = "/proc/self/exe",
       .arguments = {"holdfast", std::string(kWatcherCommand), places_.state_dir, places_.run_dir},
       .environment = io::child_environment(),
       .directory = "/",
       .descriptors = {-1, -1, STDERR_FILENO},
       .new_session = true},
      [this](io::ExitStatus status) {
        watcher_.reset();
        if (status.signal != 0)
          log::warning("The watcher of guards was ended by signal ", status.signal);
      });
  if (!process) return pass_on(process);
  watcher_ = std::move(*process);
  return {};
}

}  // namespace holdfast::guard
