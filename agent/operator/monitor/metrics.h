// Prometheus metrics, in the format of node_exporter's textfile collector.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/io/background_writer.h"
#include "base/io/damper.h"
#include "base/time.h"
#include "base/value.h"

namespace holdfast::monitor {

// Every metric is a view of the status, so the two cannot disagree. A status without `pid` is that
// of a daemon that has stopped.
[[nodiscard]] std::string format_metrics(const Value& status, WallTime now);

struct MetricsOptions {
  std::string file;  // empty for none
  Duration interval = 30s;
};

class MetricsFile {
 public:
  MetricsFile(io::Loop& loop, std::function<Value()> status);
  MetricsFile(const MetricsFile&) = delete;
  MetricsFile& operator=(const MetricsFile&) = delete;

  // Removes the file that it wrote before, if that is another.
  void configure(MetricsOptions options);
  // Writes soon, ahead of the interval.
  void refresh();
  // Writes a last time, which is done once idle().
  void stop();
  [[nodiscard]] bool idle() const { return writer_.idle(); }

 private:
  void write(const Value& status);

  std::function<Value()> status_;
  MetricsOptions options_;
  bool stopped_ = false;
  // Touched only by the writes, of which one runs at a time.
  std::shared_ptr<std::string> written_to_ = std::make_shared<std::string>();
  io::BackgroundWriter writer_;
  io::Damper news_;
  io::Timer routine_;
};

}  // namespace holdfast::monitor
