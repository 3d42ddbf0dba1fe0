// The real policies (Group, Health, WorkerWatch, AddressRace and the resolver's DnsCache), joined
// as agent/link joins them, but to the model in the place of sockets. It checks what must always
// hold.
#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "failover/address_race.h"
#include "failover/group.h"
#include "failover/health.h"
#include "failover/simulator/world.h"
#include "failover/worker_watch.h"
#include "resolver/dns_cache.h"

namespace holdfast::failover::simulator {

class ModelMinion {
 public:
  static constexpr size_t kMostDialsAMinute = 180;
  static constexpr size_t kMostSignInsAMinute = 45;

  ModelMinion(World& world, HealthOptions health, const GroupOptions& group);

  // As after a change of the network or the hosts file, or a wake.
  void check_now();
  // Looks for sockets that a master has closed.
  void notice_closed_sockets();
  // As after a change of the profile.
  void outdate();

  // The master that would get an answer to a ping now, and the address in use.
  [[nodiscard]] std::optional<size_t> answering() const;
  [[nodiscard]] std::optional<IpAddress> address() const;
  // No attempt is under way, and the connection has lasted the quiet period.
  [[nodiscard]] bool at_rest() const;
  [[nodiscard]] int failbacks() const { return failbacks_; }
  // The first promise that was broken; empty if none was.
  [[nodiscard]] const std::string& violation() const { return violation_; }

 private:
  struct Path {
    size_t master = 0;
    AddressRace race;
    std::optional<IpAddress> address;
    MonoTime connected_at{};
    std::optional<Health> health;
    std::optional<WorkerWatch> workers;
    bool overdue = false;
    bool suspect = false;
  };
  using PathPtr = std::shared_ptr<Path>;
  struct Master {
    resolver::DnsCache dns_cache;
    std::vector<IpAddress> addresses;
    PathPtr attempt;
    bool announced = false;
    std::deque<MonoTime> dials;
    std::deque<MonoTime> sign_ins;
  };

  // Runs `event` after the delay, unless the path has ended by then.
  void later(Duration delay, const PathPtr& path, std::function<void(const PathPtr&)> event);
  void later(Duration delay, std::function<void()> event);
  void step();
  void act();
  void arm();
  void perform(const Action& action);
  void announce(const Action& action);
  void resolve(size_t index);
  void dial(const PathPtr& path);
  void connect(const PathPtr& path, const IpAddress& address, int tries_left);
  void sign_in(const PathPtr& path, MonoTime deadline);
  void watch(const PathPtr& path);
  void probe(const PathPtr& path, Lanes lanes);
  void talk(const PathPtr& path);
  void download(const PathPtr& path, MonoTime through_at);
  void fail(const PathPtr& path, Reason reason);
  void count(std::deque<MonoTime>& times, size_t most, std::string_view what);
  void require(bool condition, std::string_view promise);
  // Those on which the master's bytes arrive, and those that work both ways.
  [[nodiscard]] Lanes audible_lanes(const Path& path) const;
  [[nodiscard]] Lanes working_lanes(const Path& path) const;
  [[nodiscard]] bool acknowledges(const Path& path) const;

  World& world_;
  HealthOptions health_;
  Group group_;
  std::vector<Master> masters_;
  PathPtr active_;
  MonoTime armed_for_ = kNever;
  int failbacks_ = 0;
  std::string violation_;
};

}  // namespace holdfast::failover::simulator
