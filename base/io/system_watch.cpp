#include "base/io/system_watch.h"

#include <ifaddrs.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <limits>
#include <optional>
#include <set>
#include <utility>

#include "base/address.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/io/damper.h"
#include "base/io/file_watch.h"
#include "base/io/watchers.h"
#include "base/log.h"

namespace holdfast::io {
namespace {

constexpr Duration kSettleTime = 50ms;
constexpr Duration kLongestGap = 2s;

using OnSystemChange = std::function<void(SystemChange)>;

// Takes a copy, because the callback may destroy the watch that holds it.
void tell(const OnSystemChange& held, SystemChange change) {
  const OnSystemChange on_change = held;
  on_change(change);
}

// The addresses of the machine, each with the state of its link.
std::set<std::string> read_interfaces() {
  std::set<std::string> state;
  ifaddrs* list = nullptr;
  if (getifaddrs(&list) != 0) return state;
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr) continue;
    if (const auto endpoint = Endpoint::from_sockaddr(entry->ifa_addr)) {
      state.insert(cat(entry->ifa_name, ' ', entry->ifa_flags & (IFF_UP | IFF_RUNNING), ' ',
                       endpoint->address.to_string()));
    }
  }
  freeifaddrs(list);
  return state;
}

// Wireless drivers and router advertisements repeat what is known, so messages about links and
// addresses only prompt a comparison. A router's table is too large for that: any route counts.
class NetworkWatch {
 public:
  NetworkWatch(Loop& loop, OnSystemChange on_change)
      : on_change_(std::move(on_change)),
        damper_(loop, kSettleTime, kLongestGap, [this] { compare(); }) {
    socket_.reset(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE));
    const sockaddr_nl address{.nl_family = AF_NETLINK,
                              .nl_groups = RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR |
                                           RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_ROUTE};
    if (!socket_ ||
        bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
      log::warning(fail_errno("changes of the network will be noticed late").value().message);
      return;
    }
    interfaces_ = read_interfaces();
    // The socket rests until the comparison, so a storm of routes costs us next to nothing.
    poll_.emplace(loop, socket_.get(), [this](bool, bool) {
      poll_->watch(false, false);
      damper_.prompt();
    });
    poll_->watch(true, false);
  }

 private:
  bool drain_finds_routes() {
    constexpr int kMaxMessages = 4096;
    bool routes = false;
    for (int i = 0; i < kMaxMessages; ++i) {
      // The kernel sends one notice a datagram, and drops what we do not read of it.
      nlmsghdr header{};
      const ssize_t size = recv(socket_.get(), &header, sizeof header, 0);
      if (size < 0 && errno != ENOBUFS) break;
      routes |= size < 0 || header.nlmsg_type == RTM_NEWROUTE || header.nlmsg_type == RTM_DELROUTE;
    }
    return routes;
  }

  void compare() {
    const bool routes = drain_finds_routes();
    if (poll_) poll_->watch(true, false);
    const auto before = std::exchange(interfaces_, read_interfaces());
    if (routes || before != interfaces_) tell(on_change_, SystemChange::kNetwork);
  }

  OnSystemChange on_change_;
  std::set<std::string> interfaces_;
  UniqueFd socket_;
  std::optional<Poll> poll_;
  Damper damper_;
};

// The kernel cancels a timer on the wall clock when that clock is set, and on every resume.
class ClockWatch {
 public:
  ClockWatch(Loop& loop, OnSystemChange on_change)
      : on_change_(std::move(on_change)),
        damper_(loop, kSettleTime, kLongestGap, [this] { compare(); }) {
    timer_.reset(timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK));
    if (!timer_ || !arm()) {
      log::warning(fail_errno("a wake from suspend will be noticed late").value().message);
      return;
    }
    poll_.emplace(loop, timer_.get(), [this](bool, bool) {
      uint64_t expirations = 0;
      if (read(timer_.get(), &expirations, sizeof expirations) >= 0 || errno != ECANCELED) return;
      arm();
      damper_.prompt();
    });
    poll_->watch(true, false);
  }

 private:
  static Duration time_asleep() { return time_since_boot() - mono_now().time_since_epoch(); }

  bool arm() {
    // Far off, but with room for the offset that libfaketime adds.
    const itimerspec never{.it_value = {.tv_sec = std::numeric_limits<time_t>::max() - 100000000}};
    return timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never,
                           nullptr) == 0;
  }

  void compare() {
    const Duration before = std::exchange(asleep_, time_asleep());
    tell(on_change_, asleep_ - before > 500ms ? SystemChange::kWake : SystemChange::kClock);
  }

  OnSystemChange on_change_;
  Duration asleep_ = time_asleep();
  UniqueFd timer_;
  std::optional<Poll> poll_;
  Damper damper_;
};

}  // namespace

std::string_view describe(SystemChange change) {
  switch (change) {
    case SystemChange::kNetwork:
      return "the network changed";
    case SystemChange::kHosts:
      return "the hosts file changed";
    case SystemChange::kResolvConf:
      return "resolv.conf changed";
    case SystemChange::kClock:
      return "the clock was stepped";
    case SystemChange::kWake:
      return "the machine woke";
  }
  return "something changed";
}

struct SystemWatch::Watchers {
  Watchers(Loop& loop, const OnSystemChange& on_change)
      : network(loop, on_change),
        clock(loop, on_change),
        hosts(loop, "/etc/hosts", kSettleTime, kLongestGap,
              [on_change] { on_change(SystemChange::kHosts); }),
        resolv_conf(loop, "/etc/resolv.conf", kSettleTime, kLongestGap,
                    [on_change] { on_change(SystemChange::kResolvConf); }) {}

  NetworkWatch network;
  ClockWatch clock;
  FileWatch hosts;
  FileWatch resolv_conf;
};

SystemWatch::SystemWatch(Loop& loop, const std::function<void(SystemChange)>& on_change)
    : watchers_(std::make_unique<Watchers>(loop, on_change)) {}

SystemWatch::~SystemWatch() = default;

}  // namespace holdfast::io
