// Which masters' jobs are dropped for a lasting cause. Only a job shows that, so without this a
// minion would look well after each restart. An alarm is forgotten if something has changed on
// this side that may have mended it.
#pragma once

#include <optional>
#include <string>

#include "agent/api/masters.h"
#include "agent/link/options.h"
#include "base/io/background_writer.h"

namespace holdfast::link {

class DropMemory {
 public:
  // With an empty path, it lasts only as long as this object.
  DropMemory(io::Loop& loop, std::string path);

  void note(const api::DropsEvent& event, const Options& options);
  // Forgets what no longer holds under these options.
  void review(const Options& options);
  [[nodiscard]] std::optional<api::Drops> recall(const std::string& master) const;

 private:
  void keep(Value masters);

  std::string path_;
  Value masters_ = Value::map();
  bool from_newer_release_ = false;
  io::BackgroundWriter writer_;
};

}  // namespace holdfast::link
