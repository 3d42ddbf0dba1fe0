#include "failover/simulator/run.h"

#include <algorithm>
#include <array>

#include "failover/simulator/model_minion.h"

namespace holdfast::failover::simulator {
namespace {

HealthOptions pick_health(Random& random) {
  constexpr std::array<Duration, 5> kIntervals = {1s, 2s, 5s, 5s, 30s};
  // A metered line, as it is and hastened.
  if (random.chance(0.1)) return {60s, 5s, 5};
  if (random.chance(0.1)) return {2s, 1s, 5};
  return {.interval = kIntervals.at(random.below(kIntervals.size()))};
}

GroupOptions pick_group(Random& random, Duration interval) {
  return {.failback = random.chance(0.5),
          .failback_interval = random.between(1s, 20s),
          .renew_interval = random.chance(0.2) ? 60s : 0s,
          .redial = {.cap = std::clamp<Duration>(interval, 1s, 10s)}};
}

class Run {
 public:
  Run(uint64_t seed, bool tracing)
      : world_(seed),
        health_(pick_health(world_.random)),
        group_(pick_group(world_.random, health_.interval)),
        slow_faults_(world_.random.chance(0.3)) {
    world_.tracing = tracing;
    world_.note(world_.masters.size(), " masters, interval ", to_seconds(health_.interval),
                ", round trip ", to_seconds(world_.round_trip),
                group_.failback ? ", failback" : "");
    minion_.emplace(world_, health_, group_);
  }

  Outcome play() {
    make_trouble();
    heal();
    if (converges()) strike_once();
    return {minion_->violation().empty() ? broken_ : minion_->violation(), std::move(world_.trace)};
  }

 private:
  [[nodiscard]] Duration slack() const { return 10 * world_.round_trip; }
  // For a fault that the next round meets, and for one that only a full round does.
  [[nodiscard]] Duration dead_link_bound() const {
    return health_.interval + 3 * health_.shortest_timeout + slack();
  }
  [[nodiscard]] Duration silent_bound() const {
    return dead_link_bound() + (health_.full_round_every - 1) * health_.interval;
  }

  void afflict(size_t index, Ailment ailment) {
    ModelMaster& master = world_.masters[index];
    world_.note("master ", index, " has ailment ", static_cast<int>(ailment));
    if (master.ailment != Ailment::kNone) master.troubled_at = world_.now();
    master.ailment = ailment;
    master.one_way_lanes = static_cast<Lanes>(1 + world_.random.below(kBothLanes));
    master.window_left = true;
    if (ailment == Ailment::kStopped) close_sockets(master);
  }

  void close_sockets(ModelMaster& master) {
    master.closed_before = master.troubled_at = world_.now();
    minion_->notice_closed_sockets();
  }

  void move(size_t index, bool keep_old_address) {
    ModelMaster& master = world_.masters[index];
    world_.note("master ", index, keep_old_address ? " gets a second address" : " moves");
    if (!keep_old_address) {
      master.addresses.clear();
      master.troubled_at = world_.now();
    }
    master.record = master.addresses.emplace_back(world_.new_address());
    if (master.in_hosts_file) minion_->check_now();
  }

  void random_fault() {
    Random& random = world_.random;
    // Most faults strike the master in use, or little would ever happen.
    const size_t index =
        random.chance(0.6) ? minion_->answering().value_or(0) : random.below(world_.masters.size());
    ModelMaster& master = world_.masters[index];
    const auto worst = slow_faults_ ? Ailment::kKeyPending : Ailment::kMute;
    switch (random.below(12)) {
      case 0:
        world_.note("master ", index, " closes its sockets");
        return close_sockets(master);
      case 1:
        world_.note("the flows to master ", index, " are forgotten");
        master.forgotten_before = master.troubled_at = world_.now();
        return;
      case 2:
        return move(index, random.chance(0.5));
      case 3:
        world_.dns_down = !world_.dns_down;
        return world_.note(world_.dns_down ? "DNS is down" : "DNS is up");
      case 4:
        world_.note("the minion stalls");
        world_.stall(random.between(0s, 8s));
        return minion_->check_now();
      case 5:
      case 6:
        return afflict(random.below(world_.masters.size()), Ailment::kNone);
      case 7:
        world_.note("a large publish of master ", index, " fills the link");
        master.download_until = world_.now() + random.between(1s, 2min);
        master.queue = random.between(0s, 10s);
        master.overflowing = random.chance(0.5);
        return;
      case 8:
        world_.note("the connection is outdated");
        return minion_->outdate();
      default:
        return afflict(index, static_cast<Ailment>(1 + random.below(static_cast<uint64_t>(worst))));
    }
  }

  void make_trouble() {
    const Duration longest_pause = world_.random.between(50ms, slow_faults_ ? 40s : 8s);
    for (uint64_t faults = world_.random.below(longest_pause < 1s ? 150 : 16); faults > 0;
         --faults) {
      random_fault();
      world_.run_until(world_.now() + world_.random.between(1ms, longest_pause));
    }
    world_.run_until(world_.now() + world_.stall_left());
  }

  void heal() {
    world_.note("HEALING");
    world_.dns_down = false;
    for (size_t index = 0; index < world_.masters.size(); ++index) {
      afflict(index, Ailment::kNone);
      world_.masters[index].download_until = {};
    }
  }

  bool within(Duration bound, std::string_view promise, const std::function<bool()>& condition) {
    if (world_.run_until(world_.now() + bound, condition)) return true;
    broken_ = cat(promise, " within ", seconds_text(bound));
    return false;
  }

  bool converges() {
    // Faults in quick succession can leave one wait running and a dead connection to be found.
    const Duration waits = slow_faults_ ? group_.sign_in_again.cap : group_.redial.cap;
    if (!within(silent_bound() + waits, "once healed, the minion answers",
                [&] { return minion_->answering().has_value(); })) {
      return false;
    }
    const Duration hold_off =
        std::min<Duration>(Group::kLongestHoldOff,
                           group_.failback_interval * (1 << std::min(minion_->failbacks(), 12)));
    const Duration look_ups = 4 * std::max(world_.ttl, health_.interval) + 30s;
    return within(hold_off + look_ups + waits + 2 * silent_bound(),
                  "it settles on the right master and address", [&] {
                    const auto master = minion_->answering();
                    return master && (!group_.failback || *master == 0) &&
                           minion_->address() == world_.masters[*master].record;
                  });
  }

  void strike_once() {
    Random& random = world_.random;
    world_.run_until(world_.now() + Group::kQuietPeriod + silent_bound() +
                     random.between(0s, health_.interval));
    // The bound is for a minion at rest, which one in the middle of a renewal or failback is not.
    world_.run_until(world_.now() + 2min, [&] { return minion_->at_rest(); });
    const std::optional<size_t> struck = minion_->answering();
    if (!struck) {
      broken_ = "a healed minion stays connected";
      return;
    }
    world_.note("ONE FAULT");
    const int failbacks = minion_->failbacks();
    Duration bound = dead_link_bound();
    std::optional<size_t> expected = struck;
    const uint64_t kind = random.below(world_.masters.size() > 1 ? 10 : 3);
    if (kind == 0) {
      close_sockets(world_.masters[*struck]);
      bound = 1s + slack();
    } else if (kind == 1) {
      world_.masters[*struck].forgotten_before = world_.masters[*struck].troubled_at = world_.now();
    } else if (kind == 2) {
      move(*struck, false);
      expected.reset();
    } else {
      const auto ailment = static_cast<Ailment>(kind - 2);
      afflict(*struck, ailment);
      const bool one_way = ailment == Ailment::kDeaf || ailment == Ailment::kMute;
      if (one_way ? world_.masters[*struck].one_way_lanes == kRequests
                  : ailment != Ailment::kBlackHole) {
        bound = silent_bound();
      }
      if (ailment == Ailment::kStopped) bound = 1s + slack();
      if (ailment == Ailment::kWorkersStuck) bound = 2min;
      expected.reset();
    }
    if (within(bound, "after one fault, the minion answers again",
               [&] { return minion_->answering().has_value(); }) &&
        expected && minion_->answering() != expected && minion_->failbacks() == failbacks) {
      broken_ = "a master that still answers is preferred to the next";
    }
  }

  World world_;
  HealthOptions health_;
  GroupOptions group_;
  bool slow_faults_;  // those that are followed by long waits: stuck workers, a pending key
  std::optional<ModelMinion> minion_;
  std::string broken_;
};

}  // namespace

Outcome run(uint64_t seed, bool tracing) { return Run(seed, tracing).play(); }

}  // namespace holdfast::failover::simulator
