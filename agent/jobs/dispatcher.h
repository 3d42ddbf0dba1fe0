// All of dispatch, wired together: from a master's publish to a result in the spool.
#pragma once

#include <string>

#include "agent/jobs/announcer.h"
#include "agent/jobs/executor.h"
#include "agent/jobs/intake.h"

namespace holdfast::jobs {

// The spool and whatever stands behind `python` call back into it, so the loop must not run between
// its end and theirs.
class Dispatcher {
 public:
  Dispatcher(io::Loop& loop, api::Masters& masters, spool::Spool& spool, Python python,
             Options options);
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;

  // The id and the state directory stay as they were.
  void reconfigure(Options options);

  // `refreshing`: Python is fetching pillar from this master.
  void connected(const api::ConnectEvent& event, bool refreshing);
  void disconnected(const api::DisconnectEvent& event);
  void published(api::Publish publish) { intake_.take(std::move(publish)); }

  // For what Python reports.
  [[nodiscard]] Group& group(const std::string& name) { return groups_[name]; }
  [[nodiscard]] Executor& executor() { return executor_; }

  [[nodiscard]] Value first_grains();
  // The `jobs` object of `holdfast status --json`.
  [[nodiscard]] Value status() const;

 private:
  void advance();

  Python python_;
  Options options_;
  Groups groups_;
  Courier courier_;
  Services services_;
  Executor executor_;
  Intake intake_;
  Announcer announcer_;
  io::Mailbox mailbox_;
};

}  // namespace holdfast::jobs
