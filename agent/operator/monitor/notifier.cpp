#include "agent/operator/monitor/notifier.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>
#include <utility>

#include "base/clock.h"
#include "base/file.h"

namespace holdfast::monitor {
namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// The protocol of sd_notify(3) is one datagram, and stable. Linking libsystemd for it would keep
// six more libraries, a megabyte in all, in the memory of every minion.
void tell_systemd(std::string_view message) {
  const std::string_view path = variable("NOTIFY_SOCKET");
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() < 2 || path.size() >= sizeof address.sun_path) return;
  path.copy(address.sun_path, path.size());
  if (path.front() == '@') address.sun_path[0] = '\0';
  const UniqueFd sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  // At boot systemd's queue can be full for a moment, and READY=1 must not be lost to that.
  const timeval patience{.tv_sec = 1};
  setsockopt(sender.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  sendto(sender.get(), message.data(), message.size(), MSG_NOSIGNAL,
         reinterpret_cast<const sockaddr*>(&address),
         static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size()));
}

}  // namespace

Notifier::Notifier(io::Loop& loop) : watchdog_(loop, [this] { feed_watchdog(); }) {
  const int64_t limit_us = parse_integer(variable("WATCHDOG_USEC")).value_or(0);
  if (limit_us <= 0 || parse_integer(variable("WATCHDOG_PID")).value_or(getpid()) != getpid())
    return;
  watchdog_period_ = Duration(limit_us / 3);
  watchdog_.start(0s);
}

void Notifier::ready() { tell_systemd("READY=1"); }

void Notifier::reloading() {
  tell_systemd(cat("RELOADING=1\nMONOTONIC_USEC=", mono_now().time_since_epoch().count()));
}

void Notifier::stopping() { tell_systemd("STOPPING=1\nSTATUS=Stopping"); }

void Notifier::set_status(const std::string& line) {
  if (std::exchange(status_, line) != line) tell_systemd(cat("STATUS=", line));
}

void Notifier::feed_watchdog() {
  tell_systemd("WATCHDOG=1");
  watchdog_.start(watchdog_period_);
}

}  // namespace holdfast::monitor
