#include "agent/daemon/spool_options.h"

namespace holdfast {

spool::Options spool_options(const config::Config& config) {
  const auto milliseconds = [&config](std::string_view key) {
    return std::chrono::ceil<std::chrono::milliseconds>(config.duration(key));
  };
  return {
      .directory = spool_directory(config.paths()),
      .run_directory = config.paths().run_dir,
      .minion_id = config.id(),
      .max_bytes = config.integer("spool.max_bytes"),
      .max_messages = config.integer("spool.max_messages"),
      .max_age = milliseconds("spool.max_age"),
      .copy_after = milliseconds("spool.copy_after"),
      .drain_rate = static_cast<double>(config.integer("spool.drain_rate")),
      .remember_jobs = milliseconds("spool.remember_jobs"),
  };
}

}  // namespace holdfast
