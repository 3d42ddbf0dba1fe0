#include "agent/jobs/reason.h"

#include <algorithm>
#include <array>

namespace holdfast::jobs {
namespace {

struct ReasonWords {
  JobReason reason;
  std::string_view name;
  std::string_view stage;
  std::string_view explanation;
};

constexpr auto kReasonWords = std::to_array<ReasonWords>({
    {JobReason::kAwaitsPillar, "awaits_pillar", "held", "fresh grains and pillar have yet to come"},
    {JobReason::kAwaitsMaster, "awaits_master", "held",
     "its master has yet to say whether it was cancelled meanwhile"},
    {JobReason::kProcessLimit, "process_limit", "queued", "process_count_max is reached"},
    {JobReason::kMemoryLimit, "memory_limit", "queued",
     "as many Python jobs run as the memory allows"},
    {JobReason::kEarlierJob, "earlier_job", "queued", "an earlier job has yet to begin"},
    {JobReason::kStateRun, "state_run", "parked", "a state run that is in progress must end first"},
    {JobReason::kStateQueue, "state_queue", "parked", "another state run is in progress"},
    {JobReason::kLaunching, "launching", "running", "its process is being made"},
    {JobReason::kRecording, "recording", "running", "its start is being written to the ledger"},
    {JobReason::kRunning, "running", "running", "its process is at work"},
    {JobReason::kSought, "sought", "running",
     "it may have started, and its process is being looked for"},
    {JobReason::kNewerResult, "newer_result", "held", "only a newer holdfast can read its result"},
    {JobReason::kFinished, "finished", "finished", "it has returned"},
    {JobReason::kBlackout, "blackout", "not run", "the minion is in blackout mode"},
    {JobReason::kResultUnusable, "result_unusable", "finished", "its result cannot be sent"},
    {JobReason::kTimedOut, "timed_out", "finished", "it passed its deadline and was ended"},
    {JobReason::kCancelled, "cancelled", "not run", "it was killed while it waited"},
    {JobReason::kQueueFull, "queue_full", "not run", "too many others wait already"},
    {JobReason::kMasterRemoved, "master_removed", "not run", "its master left the config"},
    {JobReason::kCannotStart, "cannot_start", "not run",
     "its program, or Salt's Python, could not be started"},
    {JobReason::kUnreadable, "unreadable", "not run", "the key that sealed it is gone"},
    {JobReason::kBadTimeout, "bad_timeout", "not run",
     "its metadata has a timeout that is not valid"},
    {JobReason::kExpired, "expired", "not run", "its lifetime ended while it waited"},
    {JobReason::kDeferred, "deferred", "not run", "it waits on its master again"},
    {JobReason::kRecalled, "recalled", "not run", "its master has called it off"},
    {JobReason::kKilled, "killed", "lost", "its process was killed or crashed"},
    {JobReason::kOutOfMemory, "out_of_memory", "lost",
     "its process was killed, most likely by the kernel's out-of-memory killer"},
    {JobReason::kMachineStopped, "machine_stopped", "lost", "the machine restarted"},
});
static_assert(kReasonWords.size() == static_cast<size_t>(JobReason::kMachineStopped) + 1);

const ReasonWords& words_for(JobReason reason) {
  return *std::ranges::find(kReasonWords, reason, &ReasonWords::reason);
}

}  // namespace

std::string_view name_of(JobReason reason) { return words_for(reason).name; }
std::string_view explain(JobReason reason) { return words_for(reason).explanation; }
std::string_view stage_of(JobReason reason) { return words_for(reason).stage; }

}  // namespace holdfast::jobs
