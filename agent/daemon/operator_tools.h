// What an operator sees of the daemon and does to it: the control socket, status, reload and
// SIGHUP, executable hooks, the history of outages, metrics, and what systemd is told.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "agent/api/masters.h"
#include "agent/config/config.h"
#include "agent/operator/control/control.h"
#include "base/io/loop.h"
#include "base/result.h"
#include "base/value.h"

namespace holdfast {

class OperatorTools {
 public:
  // Loads the config and, unless it is refused, applies it everywhere, reconfigure() included.
  // Returns its warnings. Both those and a refusal are logged here.
  using Reload = std::function<Result<std::vector<std::string>>()>;

  // Tells the masters of a refusal, by an event with this tag and data.
  using SendEvent = std::function<void(const std::string& tag, Value data)>;

  // Build this under the daemon's lock, and before any master connects.
  OperatorTools(io::Loop& loop, const config::Config& config, api::Masters& masters, Reload reload,
                SendEvent send_event);
  OperatorTools(const OperatorTools&) = delete;
  OperatorTools& operator=(const OperatorTools&) = delete;
  ~OperatorTools();

  void add_command(std::string name, control::ControlHandler handler);
  // `sections` gives a map, whose entries join the status. Metrics are drawn from the status by the
  // table in monitor/metrics.cpp.
  void add_status(std::function<Value()> sections);

  // The data of the commands of these names.
  [[nodiscard]] Value status() const;
  [[nodiscard]] Value history();
  // What the masters are told of this minion.
  [[nodiscard]] Value condition() const;

  // For a start on the last good config. It shows until a reload is accepted.
  void report_refused_start(const std::string& errors);

  // Opens the control socket and tells systemd that we are ready. If the socket cannot be had (a
  // full disk), that is logged and tried again: the connection matters more.
  void start();
  // Call after the masters have been reconfigured.
  void reconfigure(const config::Config& config);
  // Call after the masters have fired their last disconnects. `done` comes within a second, when
  // the hooks have run and the history is on disk.
  void stop(std::function<void()> done);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace holdfast
