// What systemd is told. Without NOTIFY_SOCKET all of it does nothing.
#pragma once

#include <string>

#include "base/io/loop.h"

namespace holdfast::monitor {

class Notifier {
 public:
  // Feeds the watchdog from the loop, so that a stuck loop ends in a restart.
  explicit Notifier(io::Loop& loop);
  Notifier(const Notifier&) = delete;
  Notifier& operator=(const Notifier&) = delete;

  static void ready();
  // Follow it with ready().
  static void reloading();
  static void stopping();
  // Sent only when it differs from the last.
  void set_status(const std::string& line);

 private:
  void feed_watchdog();

  std::string status_;
  Duration watchdog_period_{};
  io::Timer watchdog_;
};

}  // namespace holdfast::monitor
