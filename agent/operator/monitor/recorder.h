// Feeds the History from the masters' hooks, and keeps it on disk.
#pragma once

#include <string>

#include "agent/api/masters.h"
#include "agent/operator/monitor/history.h"
#include "base/io/background_writer.h"
#include "base/io/damper.h"

namespace holdfast::monitor {

class Recorder {
 public:
  Recorder(io::Loop& loop, api::Masters& masters, std::string path);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  // Call it now and then while a group has no master, and after a reload.
  void observe(const std::vector<api::MasterStatus>& masters);
  // Records a clean end, which is on disk once idle().
  void stop();
  [[nodiscard]] bool idle() const { return writer_.idle(); }
  [[nodiscard]] Value report();

 private:
  void save();

  std::string path_;  // empty if the file is not ours to write
  History history_;
  io::BackgroundWriter writer_;
  io::Damper news_;
  io::Timer routine_;
  api::Handle on_connect_;
  api::Handle on_disconnect_;
};

[[nodiscard]] Moment moment_now();

}  // namespace holdfast::monitor
