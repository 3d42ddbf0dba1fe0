// The ledger of jobs and the outbox of results and events.
//
// Calls take effect in the order made. Callbacks run on the loop, in that order, never inside the
// call and never after the Spool is destroyed; any of them may be empty. `durable` says that the
// change is synced to disk. When it is false the change holds in memory, and is written once the
// disk works again.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "agent/api/masters.h"
#include "agent/spool/types.h"
#include "base/io/loop.h"
#include "base/result.h"
#include "base/value.h"

namespace holdfast::spool {

class Spool {
 public:
  using Stored = std::function<void(bool durable)>;

  // Returns at once: the store opens on its own thread.
  Spool(io::Loop& loop, api::Masters& masters, Options options);
  // Commits what has been asked so far.
  ~Spool();
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;

  // Takes new limits and timings. The directory and the id stay as they were.
  void reconfigure(Options options);

  // The ledger. Run a job only on kNew, and only once it is recorded as started. A refusal because
  // the disk is too far behind does not wait for its turn.
  void accept(Job job, std::function<void(Admission)> done);
  // For kAccepted, kStarted and kParked. A job that has ended stays ended.
  void set_state(JobKey key, JobState state, Stored done);
  // Keeps a small value that lets a later daemon find the job's process. It survives the end of
  // this process but is not synced, since a power cut ends the job too.
  void note_process(JobKey key, Value process);
  // Ends the job and stores its result, in one transaction. A second result for the same key, or
  // without a key for the same uid, is ignored. Keep the result's file until `durable`.
  void finish(JobResult result, Stored done);
  // Accepted, started and parked jobs, oldest first.
  void unfinished(std::function<void(std::vector<UnfinishedJob>)> done);

  // The outbox. Everything is signed, and kept until a master confirms it.
  void send_event(Event event, Stored done = {});
  // `state` is name_of() a JobState, or "skipped" or "refused" with a reason.
  void acknowledge(const Destination& origin, const std::string& jid, const Value& fun,
                   std::string_view state, std::string_view reason = {});

  // Signed but not stored: one attempt at `event.to.master`, for what is stale once it is late.
  void send_event_now(Event event, std::function<void(bool confirmed)> done = {});

  // Signs a `_return` load that is sent past the spool. It takes about a millisecond.
  [[nodiscard]] Result<> sign_return(Value& load);

  // As of the last commit. It never waits for the disk.
  [[nodiscard]] Status status() const;

  // Serves the control requests "spool.list", "spool.show", "spool.drop", "spool.event" and
  // "spool.collect", which says that there is a new file in the inbox.
  void control(std::string_view command, const Value& arguments,
               std::function<void(Result<Value>)> reply);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace holdfast::spool
