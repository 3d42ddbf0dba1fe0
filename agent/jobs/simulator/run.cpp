#include "agent/jobs/simulator/run.h"

#include <array>

#include "agent/jobs/simulator/world.h"

namespace holdfast::jobs::simulator {
namespace {

constexpr int kMostStepsToHeal = 20'000;

void publish_job(Machine& machine) {
  static constexpr std::array kFunctions{"cmd.run",           "cmd.run",     "state.apply",
                                         "state.apply",       "state.apply", "test.echo",
                                         "saltutil.kill_job", "test.ping"};
  const std::string_view function = kFunctions.at(machine.random.below(kFunctions.size()));
  const size_t count = machine.histories.size();
  const Key key{cat(count), ""};
  const bool is_probe = is_probe_function(function);
  // The argument of kill_job is the jid of a recent job.
  const std::string argument = cat(count - machine.random.below(std::min<size_t>(count, 3) + 1));
  const Value load = Value::map({{"jid", key.jid},
                                 {"fun", function},
                                 {"arg", is_probe ? Value::list() : Value::list({argument})}});
  const auto job = std::make_shared<const Job>(key, spool::Destination{"g", "a"}, load, is_probe);
  History& history = machine.histories[key];
  history.job = job;
  if (!is_probe && machine.random.chance(machine.share_that_may_wait)) {
    const Duration lifetime =
        std::array<Duration, 4>{50ms, 2s, 30s, 24h}.at(machine.random.below(4));
    history.published = machine.now + Duration(count);
    history.deadline = machine.now + lifetime;
    machine.keep_waiting(key);
  }
  if (machine.daemon) machine.daemon->publish(job, false);
}

template <typename Map>
const auto& recent_in(const Map& map, Random& random) {
  // The newest are the likeliest to be in the middle of something.
  return *std::prev(map.end(), 1 + static_cast<int>(random.below(std::min<size_t>(map.size(), 4))));
}

enum class Fault : uint8_t {
  kRepeat,
  kStopDaemon,
  kKillDaemon,
  kCutPower,
  kKillWorker,
  kKillJob,
  kFillDisk,
  kSpoilReads,
  kChangePillar,
  kLoseMaster,
  kReload,
  kCount
};

void strike(Machine& machine, Fault fault) {
  Random& random = machine.random;
  Daemon* daemon = machine.daemon.get();
  const auto restart = [&machine] { machine.soon([&machine] { machine.start_daemon(); }); };
  if (fault == Fault::kCutPower) {
    machine.cut_power();
    machine.after(random.between(0s, random.chance(0.7) ? 100ms : 40s), restart);
  } else if (fault == Fault::kKillJob) {
    if (!machine.processes.empty()) machine.kill(recent_in(machine.processes, random).first);
  } else if (fault == Fault::kFillDisk) {
    machine.disk_full = !machine.disk_full;
    machine.disk_has_failed = true;
    machine.note("the disk is ", machine.disk_full ? "full" : "free");
  } else if (fault == Fault::kSpoilReads) {
    machine.files_unreadable = !machine.files_unreadable;
    if (daemon != nullptr) daemon->read_files();
  } else if (fault == Fault::kChangePillar) {
    ++machine.pillar_serial;
    machine.blackout = random.chance(0.5);
    machine.pillar_broken = random.chance(0.3);
    if (daemon != nullptr && random.chance(0.8)) daemon->refresh_from_bus();
  } else if (daemon == nullptr) {
    return;
  } else if (fault == Fault::kStopDaemon || fault == Fault::kKillDaemon) {
    machine.end_daemon(fault == Fault::kStopDaemon);
    restart();
  } else if (fault == Fault::kKillWorker) {
    daemon->kill_worker();
  } else if (fault == Fault::kLoseMaster) {
    daemon->disconnect();
    machine.soon([&machine] {
      if (machine.daemon) machine.daemon->connect(machine.random.chance(0.5) ? "a" : "b");
    });
  } else if (fault == Fault::kReload) {
    daemon->reload();
  } else if (!machine.histories.empty()) {
    daemon->publish(recent_in(machine.histories, random).second.job, true);
  }
}

// Each run has some kinds of fault and not others, so that rare orders of a few are reached.
void let_faults_strike(Machine& machine) {
  Random& random = machine.random;
  std::vector<Fault> faults;
  for (uint8_t fault = 0; fault < static_cast<uint8_t>(Fault::kCount); ++fault) {
    if (random.chance(0.4)) faults.push_back(static_cast<Fault>(fault));
  }
  const double fault_rate = std::array{0.01, 0.04, 0.12}.at(random.below(3));
  for (int step = 0; step < 200 && machine.outcome.broken_promise.empty(); ++step) {
    if (machine.histories.size() < 10 && random.chance(0.08)) publish_job(machine);
    if (!faults.empty() && random.chance(fault_rate)) {
      strike(machine, faults[random.below(faults.size())]);
    }
    machine.take_step();
  }
}

void heal(Machine& machine) {
  machine.note("all heals");
  machine.healing = true;
  machine.healed_at = machine.now;
  machine.disk_full = machine.files_unreadable = machine.blackout = machine.pillar_broken = false;
  ++machine.pillar_serial;
  machine.start_daemon();
  machine.daemon->read_files();
  machine.daemon->reload();
  for (int step = 0; step < kMostStepsToHeal && machine.take_step();) ++step;
  machine.daemon->check_rest();
  for (const auto& [key, history] : machine.histories) {
    machine.require(history.reported || !history.promised || history.on_master,
                    "an accepted job has no result", key);
  }
}

}  // namespace

Outcome run(uint64_t seed, bool tracing) {
  Machine machine(seed, tracing);
  Random& random = machine.random;
  machine.limits = {.max_processes = 1 + random.below(4),
                    .max_python_processes = 1 + random.below(3),
                    .max_waiting = 2 + random.below(10)};
  machine.python_missing = random.chance(0.1);
  machine.lists_missed = random.chance(0.7);
  machine.share_that_may_wait = std::array{0.0, 0.4, 0.9}.at(random.below(3));
  machine.start_daemon();
  let_faults_strike(machine);
  heal(machine);
  return std::move(machine.outcome);
}

}  // namespace holdfast::jobs::simulator
