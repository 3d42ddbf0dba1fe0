// Says "check now" when the machine's view of the network may have changed. It never polls.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "base/io/loop.h"

namespace holdfast::io {

enum class SystemChange {
  kNetwork,     // a link, an address or a route
  kHosts,       // the content of /etc/hosts
  kResolvConf,  // the content of /etc/resolv.conf
  kClock,       // the wall clock was stepped
  kWake,        // the machine has slept
};

// "the hosts file changed"
[[nodiscard]] std::string_view describe(SystemChange change);

// A change is told 50 ms after its first sign. While changes of one kind keep coming, they are told
// ever more slowly, down to one in 2 s, and the last is never lost. What the kernel will not let us
// watch is logged and left out.
class SystemWatch {
 public:
  SystemWatch(Loop& loop, const std::function<void(SystemChange)>& on_change);
  SystemWatch(const SystemWatch&) = delete;
  SystemWatch& operator=(const SystemWatch&) = delete;
  ~SystemWatch();

 private:
  struct Watchers;
  std::unique_ptr<Watchers> watchers_;
};

}  // namespace holdfast::io
