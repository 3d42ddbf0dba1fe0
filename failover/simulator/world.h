// A seeded model of masters, the network between, DNS and time.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/backoff.h"
#include "failover/health.h"

namespace holdfast::failover::simulator {

inline constexpr Lanes kRequests = 1;
inline constexpr Lanes kPublishes = 2;
inline constexpr Lanes kBothLanes = kRequests | kPublishes;
// On a metered line: that the publish connection is acknowledged, which a frozen master's is too.
inline constexpr Lanes kFlow = 4;

enum class Ailment {
  kNone,
  kStopped,
  kBlackHole,
  kFrozen,
  kPublisherFrozen,
  kDeaf,  // what the minion sends on `one_way_lanes` is lost, and the master goes on talking
  kMute,  // what the master sends on them is lost
  kWorkersStuck,
  kKeyPending
};

struct ModelMaster {
  Ailment ailment = Ailment::kNone;
  std::vector<IpAddress> addresses;  // where it can be reached; the last is the newest
  IpAddress record;                  // what its name says
  bool in_hosts_file = false;
  // Connections made before these times have been closed, or silently forgotten on the way.
  MonoTime closed_before{};
  MonoTime forgotten_before{};
  // When anything last kept a connection from working.
  MonoTime troubled_at{};
  Lanes one_way_lanes = kBothLanes;
  // A deaf master can still send one window of a large message.
  bool window_left = false;
  // Until then a large publish fills the link, and all else waits this long in its queue.
  MonoTime download_until{};
  Duration queue{};
  // That queue is full, and loses the request port's answers.
  bool overflowing = false;

  [[nodiscard]] bool reachable_at(const IpAddress& address) const;
};

class World {
 public:
  explicit World(uint64_t seed);

  [[nodiscard]] MonoTime now() const { return now_; }
  void after(Duration delay, std::function<void()> event);
  // Runs events until the condition holds, which is true, or the time is up.
  bool run_until(MonoTime limit, const std::function<bool()>& done = {});
  // The minion's process stands still: whatever falls due meanwhile comes afterwards, timers first.
  void stall(Duration length) { stalled_until_ = std::max(stalled_until_, now_ + length); }
  [[nodiscard]] Duration stall_left() const;
  [[nodiscard]] IpAddress new_address();

  template <typename... Parts>
  void note(const Parts&... parts) {
    if (tracing) trace += cat(to_seconds(now_ - kStart), "\t", parts..., "\n");
  }

  static constexpr MonoTime kStart{1h};
  Random random;
  std::vector<ModelMaster> masters;
  Duration round_trip;
  Duration ttl;
  bool dns_down = false;
  bool tracing = false;
  std::string trace;

 private:
  MonoTime now_ = kStart;
  MonoTime stalled_until_{};
  std::multimap<MonoTime, std::function<void()>> events_;
  uint32_t addresses_made_ = 0;
};

}  // namespace holdfast::failover::simulator
