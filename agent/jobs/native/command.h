// One native shell command, in a holdfast-salt-job process. Destroying it leaves that running if
// it has leave, and refuses it leave if not.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "agent/jobs/job.h"
#include "agent/jobs/options.h"
#include "base/io/process.h"
#include "base/io/stream.h"

namespace holdfast::jobs {

[[nodiscard]] std::string results_directory(const Options& options);

class Command {
 public:
  struct End {
    io::ExitStatus status;
    std::string uid;
    std::string handed_over;  // The result file's content, if the disk would not take it.
  };

  // An empty `environment` is the daemon's own.
  [[nodiscard]] static Result<std::unique_ptr<Command>> start(
      io::Loop& loop, const Job& job, const std::string& attempt,
      const std::vector<std::string>& environment, const Options& options, int64_t oom_kills,
      std::function<void(End)> on_end);

  void give_leave();
  [[nodiscard]] pid_t pid() const { return pid_; }

 private:
  void report_if_ended();

  std::function<void(End)> on_end_;
  End end_;
  pid_t pid_ = 0;
  std::optional<io::Process> process_;  // Each of these two goes when it has ended.
  std::optional<io::Stream> handover_;
};

}  // namespace holdfast::jobs
