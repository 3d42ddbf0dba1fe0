#include "agent/monitor/notifier.h"

#include <systemd/sd-daemon.h>

#include <utility>

#include "base/clock.h"

namespace holdfast::monitor {

Notifier::Notifier(io::Loop& loop) : watchdog_(loop, [this] { feed_watchdog(); }) {
  uint64_t limit_us = 0;
  if (sd_watchdog_enabled(0, &limit_us) <= 0) return;
  watchdog_period_ = Duration(limit_us / 3);
  watchdog_.start(0s);
}

void Notifier::ready() { sd_notify(0, "READY=1"); }

void Notifier::reloading() {
  sd_notify(0, cat("RELOADING=1\nMONOTONIC_USEC=", mono_now().time_since_epoch().count()).c_str());
}

void Notifier::stopping() { sd_notify(0, "STOPPING=1\nSTATUS=Stopping"); }

void Notifier::set_status(const std::string& line) {
  if (std::exchange(status_, line) != line) sd_notify(0, cat("STATUS=", line).c_str());
}

void Notifier::feed_watchdog() {
  sd_notify(0, "WATCHDOG=1");
  watchdog_.start(watchdog_period_);
}

}  // namespace holdfast::monitor
