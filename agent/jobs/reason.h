// Why a job is where it is, or why it has ended. It is the job's state in the lifecycle, and the
// word in the log, in saltutil.find_job and in `holdfast jobs`.
#pragma once

#include <cstdint>
#include <string_view>

namespace holdfast::jobs {

enum class JobReason : uint8_t {
  // It waits.
  kAwaitsPillar,
  kAwaitsMaster,
  kProcessLimit,
  kMemoryLimit,
  kEarlierJob,
  kStateRun,
  kStateQueue,
  // It is under way.
  kLaunching,
  kRecording,
  kRunning,
  kSought,
  kNewerResult,
  // It has ended with a result.
  kFinished,
  kBlackout,
  kResultUnusable,
  kTimedOut,
  // It has ended, and never ran.
  kCancelled,
  kQueueFull,
  kMasterRemoved,
  kCannotStart,
  kUnreadable,
  kBadTimeout,
  kExpired,
  kDeferred,
  kRecalled,
  // It began, and is lost.
  kKilled,
  kOutOfMemory,
  kMachineStopped,
};

// "awaits_pillar"
[[nodiscard]] std::string_view name_of(JobReason reason);
// "its group's grains and pillar are not fresh"
[[nodiscard]] std::string_view explain(JobReason reason);
// "held", "queued", "parked" or "running", as `holdfast status` counts them; else "finished",
// "not run" or "lost".
[[nodiscard]] std::string_view stage_of(JobReason reason);

}  // namespace holdfast::jobs
