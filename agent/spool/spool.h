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

  // In place of the destructor's wait: the result waits for the last commit, and says whether it
  // came in time. Destroy this next.
  [[nodiscard]] std::function<bool(Duration)> close();

  // Takes new limits and timings. The directory and the id stay as they were.
  void reconfigure(Options options);

  // The ledger. Run a job only on kNew, and only once it is recorded as started. The entry outlasts
  // this process at once, and the power with the next sync. The word that the disk is too far
  // behind does not wait for its turn.
  void accept(Job job, std::function<void(Admission)> done);
  // For kAccepted, kStarted and kParked. A job that has ended stays ended. `process` is a small map
  // by which a later daemon finds the job; its `attempt` goes once the ledger is in doubt.
  void set_state(JobKey key, JobState state, Value process, Stored done = {});
  // As set_state() with kStarted, for a job that only the ledger could start again. `done` gets
  // false, and nothing changes, while the disk has it as waiting and can be told nothing else.
  void start_once(JobKey key, Value process, std::function<void(bool started)> done);
  // For kDeferred and kExpired: ends the job, and stores the acknowledgement that says so, in one
  // transaction. It has no result.
  void end_unrun(JobKey key, JobState state, Event acknowledgement);
  // Syncs all that was asked before.
  void sync(Stored done = {});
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

  [[nodiscard]] Event acknowledgement(const Destination& origin, const std::string& jid,
                                      const Value& fun, std::string_view state,
                                      std::string_view reason = {}) const;
  // How large a result the outbox takes now without giving up one that is on its way to a master.
  // Unbounded while none is: waiting would then make no room.
  [[nodiscard]] std::size_t room() const;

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
