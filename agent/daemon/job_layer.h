// Builds the spool, dispatch and Salt's Python, and joins them to each other and to the masters.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "agent/api/masters.h"
#include "agent/config/config.h"
#include "base/io/loop.h"
#include "base/result.h"
#include "base/value.h"

namespace holdfast {

class JobLayer {
 public:
  static constexpr std::array kCommands{
      "spool.list",   "spool.show",         "spool.drop",  "spool.event",     "spool.collect",
      "engines.list", "engines.definition", "engines.put", "engines.restart", "jobs.list"};

  // What the rest of the daemon knows. Neither is called before the loop runs.
  struct Reports {
    // For the masters, with each hello.
    std::function<Value()> condition;
    // For the functions holdfast.status, .history and .doctor, by the last part of their names.
    std::function<void(std::string_view name, std::function<void(Result<Value>)> reply)> ask;
  };

  // `log_level` is the command line's, or empty. Build this before any master connects.
  JobLayer(io::Loop& loop, const config::Config& config, api::Masters& masters, Reports reports,
           std::string log_level = "");
  JobLayer(const JobLayer&) = delete;
  JobLayer& operator=(const JobLayer&) = delete;
  ~JobLayer();

  // Call after the masters have been reconfigured.
  void reconfigure(const config::Config& config);
  // Tells when masters' jobs begin to be at work, and when the last has ended.
  void on_at_work(std::function<void(bool any)> callback);
  // The same for the schedule, startup_states and salt-call, which are noticed once they have
  // begun.
  void on_local_work(std::function<void(std::optional<WallTime> since)> callback);
  // Lets go of everything, and waits for no disk. Running jobs are left alone.
  void stop();
  // After stop(). See masters::Presence.
  void say_goodbye(std::string_view reason, std::function<void()> done);
  // After stop(): for the spool's last commit. Without it, the next start is as after a crash.
  void wait_for_disk(Duration limit);

  // A map of `jobs`, `spool`, `workers`, `engines` and `beacons`, for `holdfast status`. Empty once
  // stopped.
  [[nodiscard]] Value status() const;
  // The first group's latest grains; until Salt has collected any, those that the daemon knows.
  [[nodiscard]] Value grains() const;
  // Through the spool, to every group.
  void send_event(const std::string& tag, Value data);
  // Serves the control requests in kCommands.
  void control(std::string_view command, const Value& arguments,
               std::function<void(Result<Value>)> reply);

 private:
  struct Voice;
  struct Parts;

  std::string log_level_;
  std::unique_ptr<Voice> voice_;
  std::unique_ptr<Parts> parts_;
  std::function<bool(Duration)> last_commit_;
};

}  // namespace holdfast
