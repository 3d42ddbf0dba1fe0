#include "agent/cli/adopt/leaving.h"

#include <algorithm>
#include <thread>

#include "agent/config/last_good.h"
#include "agent/daemon/python_options.h"
#include "agent/operator/control/control.h"
#include "agent/python/installation.h"
#include "base/clock.h"
#include "base/io/run_program.h"

namespace holdfast::adopt {
namespace {

constexpr Duration kLookForDebts = 250ms;
constexpr int kNotConnected = 3;

// It asks what schedule.list asks. salt-minion serves its local bus only once it has signed in,
// subscribed and loaded its pillar. A salt-call would prove less: not the service, nor its unit.
constexpr const char* kAskSaltMinion = R"(
import os, sys, time
sys.path = [p for p in sys.path if p]
import salt.config, salt.utils.event
opts = salt.config.minion_config(sys.argv[1])
deadline = time.monotonic() + float(sys.argv[2])
while time.monotonic() < deadline:
    try:
        with salt.utils.event.get_event("minion", opts=opts, listen=True) as bus:
            bus.fire_event({"func": "list", "where": "opts"}, "manage_schedule")
            if bus.get_event(tag="/salt/minion/minion_schedule_list_complete", wait=2):
                os._exit(0)
    except Exception:
        pass
    time.sleep(0.2)
os._exit(int(sys.argv[3]))
)";

struct Debts {
  int64_t jobs = 0;
  int64_t results = 0;
  int64_t events = 0;
};

Result<Debts> debts_of_daemon(const config::Paths& paths) {
  const std::string socket = control::control_socket_path(paths.run_dir);
  Debts debts;
  const Result<Value> jobs = control::call_daemon(socket, "jobs.list", {}, 10s);
  if (!jobs) return pass_on(jobs);
  debts.jobs = std::ranges::count_if((*jobs)["jobs"].items(),
                                     [](const Value& job) { return job["master"].truthy(); });
  for (Value request = Value::map();;) {
    const Result<Value> page = control::call_daemon(socket, "spool.list", request, 10s);
    if (!page) return pass_on(page);
    for (const Value& message : (*page)["messages"].items()) {
      request.set("after", message["id"]);
      // Another master has it.
      if (message["copied"].truthy()) continue;
      ++(message["kind"].text() == "result" ? debts.results : debts.events);
    }
    if (!(*page)["more"].truthy()) return debts;
  }
}

}  // namespace

Result<> wait_for_delivery(const config::Paths& paths, Duration timeout, const Tell& tell) {
  const MonoTime deadline = mono_now() + timeout;
  bool told = false;
  // Twice, because a job that has just ended is for a moment neither running nor in the outbox.
  for (int calm_looks = 0; calm_looks < 2; std::this_thread::sleep_for(kLookForDebts)) {
    const Result<Debts> debts = debts_of_daemon(paths);
    if (!debts) {
      tell("warning: any unsent results stay on disk: " + debts.error().message);
      break;
    }
    const bool late = mono_now() >= deadline;
    const bool owes = debts->jobs + debts->results > 0;
    if (late && owes) {
      return fail("holdfast has ", debts->jobs, " unfinished jobs and ", debts->results,
                  " unsent results, which salt-minion cannot take over. See `holdfast jobs` and "
                  "`holdfast spool list`, or add --force to leave them on disk");
    }
    calm_looks = owes || (debts->events > 0 && !late) ? 0 : calm_looks + 1;
    if (calm_looks == 0 && !std::exchange(told, true)) tell("waiting for results to be delivered");
  }
  return {};
}

Result<bool> wait_for_salt_minion(const std::filesystem::path& config_dir, Duration timeout) {
  Result<config::Config> config = config::Config::load(config_dir);
  if (!config) config = config::find_last_good(config::Config::locate(config_dir));
  if (!config) return false;
  python::Options options = python_options(*config);
  options.enabled = true;
  const auto found = python::find_installation(options);
  if (!found) return false;
  const Result<io::Finished> asked =
      io::run_to_end({found->python, "-X", "utf8", "-c", kAskSaltMinion, config->paths().main_file,
                      cat(timeout / 1s), cat(kNotConnected)},
                     timeout + 1min);
  if (!asked || asked->status.code == kNotConnected)
    return fail("Salt's minion has reached no master in ", seconds_text(timeout));
  return asked->status.code == 0 && asked->status.signal == 0;
}

}  // namespace holdfast::adopt
