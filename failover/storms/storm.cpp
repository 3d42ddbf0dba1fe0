#include "failover/storms/storm.h"

#include <deque>

#include "failover/storms/model_minion.h"

namespace holdfast::failover::storms {
namespace {

constexpr Duration kLongestStorm = 20min;
constexpr Duration kAftermath = 2min;
constexpr double kMostSignInsEach = 1.25;
constexpr double kMostOfOwnWork = 1.5;
constexpr double kMostCoresForProbes = 0.5;

class Run {
 public:
  explicit Run(const Setting& setting) : world_(setting) {}

  Report play() {
    using State = ModelMaster::State;
    const Duration events = kProofWork + 3 * kEventWork;
    ModelMaster& first = world_.masters[0];
    ModelMaster& second = world_.masters[1];

    second.set_state(State::kStopped);
    for (size_t i = 0; i < world_.setting.minions; ++i) minions_.emplace_back(world_);
    weather("start", 0, 5, events + kPillarWork, 0s);

    first.set_state(State::kStopped);
    for (ModelMinion& minion : minions_) minion.notice_closed_sockets();
    world_.run_until(world_.now() + 10s);
    first.set_state(State::kUp);
    weather("restart", 0, 4, events, kAliveInterval);

    for (ModelMinion& minion : minions_) minion.take_job_under_new_key();
    weather("key rotation", 0, 1, kEventWork, 0s);

    second.set_state(State::kUp);
    first.set_state(State::kCutOff);
    for (ModelMinion& minion : minions_) minion.resume_pings();
    weather("failover", 1, 5, events + kPillarWork, longest_probe_interval() + 2s);

    first.set_state(State::kUp);
    weather("failback", 0, 5, events + kPillarWork, 2 * kAliveInterval);

    // On TCP a fleet has to learn its pace first, and renewals come round slowly.
    const Duration rest = world_.setting.tcp ? 30min : 3min;
    if (world_.setting.tcp) world_.run_until(world_.now() + rest);
    clear_counts();
    world_.run_until(world_.now() + rest);
    report_.cores_for_probes = to_seconds(first.cpu()) / to_seconds(rest) + cores_for_pings();
    report_.longest_probe_interval = longest_probe_interval();
    report_.false_alarms_at_rest = world_.false_alarms;
    return report_;
  }

 private:
  // Each minion needs one sign-in and `requests` that are `work` together. `notice` is how long it
  // may take to find out.
  void weather(std::string name, size_t index, size_t requests, Duration work, Duration notice) {
    const ModelMaster& master = world_.masters[index];
    const size_t count = minions_.size();
    const MonoTime began = world_.now();
    clear_counts();
    for (ModelMinion& minion : minions_) minion.expect_on(index);
    world_.run_until(began + kLongestStorm, true);
    const auto each = [count](size_t total) {
      return static_cast<double>(total) / static_cast<double>(count);
    };
    Storm storm{
        .name = std::move(name),
        .took = world_.now() - began,
        .to_notice = notice,
        .own_work = master.time_for(count, count * requests, work * static_cast<int64_t>(count)),
        .not_back = world_.away};
    world_.run_until(world_.now() + 5s);
    storm.sign_ins_each =
        each(world_.masters[0].sign_ins() + world_.masters[1].sign_ins()) - each(world_.renewals);
    world_.run_until(world_.now() + kAftermath);
    storm.pillars_each = each(world_.pillars);
    storm.false_alarms = world_.false_alarms;
    storm.longest_queue = master.longest_queue();
    report_.storms.push_back(std::move(storm));
  }

  void clear_counts() {
    for (ModelMaster& master : world_.masters) master.clear_counts();
    world_.false_alarms = world_.renewals = world_.pillars = 0;
  }

  [[nodiscard]] double cores_for_pings() const {
    double cores = 0;
    for (const ModelMinion& minion : minions_) {
      const Duration interval = minion.probe_interval();
      if (!world_.setting.tcp && interval > 0s)
        cores += to_seconds(2 * kPingWork) / to_seconds(interval);
    }
    return cores;
  }

  [[nodiscard]] Duration longest_probe_interval() const {
    Duration longest{};
    for (const ModelMinion& minion : minions_) longest = std::max(longest, minion.probe_interval());
    return longest;
  }

  World world_;
  std::deque<ModelMinion> minions_;
  Report report_;
};

}  // namespace

Report simulate(const Setting& setting) { return Run(setting).play(); }

std::vector<std::string> broken_promises(const Setting& setting, const Report& report) {
  // For the last minion's grains, and its round trips.
  constexpr Duration kOwnTime = 2500ms;
  std::vector<std::string> broken;
  for (const Storm& storm : report.storms) {
    const auto require = [&](bool held, std::string_view promise) {
      if (!held) broken.push_back(cat(storm.name, ": ", promise));
    };
    require(storm.not_back == 0, "all come back");
    require(storm.sign_ins_each <= kMostSignInsEach, "at most 1.25 sign-ins each");
    require(storm.pillars_each <= kMostSignInsEach, "at most 1.25 pillars each");
    // Nothing warns the first to come that the port is about to fill, and SYNs come in waves.
    if (setting.tcp && !(setting.extension && &storm != &report.storms.front())) {
      require(storm.took <= 2 * storm.own_work + storm.to_notice + kOwnTime,
              "within twice the master's own work");
      require(storm.false_alarms * 10 <= setting.minions, "false alarms for at most a tenth");
      continue;
    }
    require(storm.took <= storm.own_work * kMostOfOwnWork + storm.to_notice + kOwnTime,
            "within 1.5 times the master's own work");
    require(storm.false_alarms == 0, "no false alarm");
  }
  if (report.false_alarms_at_rest != 0) broken.emplace_back("at rest: no false alarm");
  if (setting.extension && report.cores_for_probes >= kMostCoresForProbes) {
    broken.emplace_back("at rest: probes cost under half a core");
  }
  return broken;
}

}  // namespace holdfast::failover::storms
