#include "failover/simulator/world.h"

#include <algorithm>
#include <cstring>

namespace holdfast::failover::simulator {

bool ModelMaster::reachable_at(const IpAddress& address) const {
  return ailment != Ailment::kBlackHole &&
         std::find(addresses.begin(), addresses.end(), address) != addresses.end();
}

World::World(uint64_t seed)
    : random(seed),
      masters(1 + random.below(4)),
      round_trip(random.between(100us, random.chance(0.7) ? 2ms : 300ms)),
      ttl(random.between(0s, 20s)) {
  for (ModelMaster& master : masters) {
    master.record = new_address();
    master.addresses = {master.record};
    master.in_hosts_file = random.chance(0.3);
  }
}

void World::after(Duration delay, std::function<void()> event) {
  events_.emplace(now_ + delay, std::move(event));
}

bool World::run_until(MonoTime limit, const std::function<bool()>& done) {
  while (!done || !done()) {
    if (events_.empty() || events_.begin()->first > limit) {
      now_ = limit;
      return false;
    }
    const auto next = events_.extract(events_.begin());
    now_ = std::max(now_, next.key());
    next.mapped()();
  }
  return true;
}

Duration World::stall_left() const { return std::max<Duration>(0s, stalled_until_ - now_); }

IpAddress World::new_address() {
  IpAddress address;
  ++addresses_made_;
  std::memcpy(address.bytes.data(), &addresses_made_, sizeof addresses_made_);
  return address;
}

}  // namespace holdfast::failover::simulator
