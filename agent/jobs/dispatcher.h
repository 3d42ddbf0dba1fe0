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
  Dispatcher(io::Loop& loop, api::Masters& masters, masters::Sender& sender, spool::Spool& spool,
             minion::Groups& groups, python::Python& python, Options options);
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;

  // The id, the state directory and the limits on results stay as they were.
  void reconfigure(Options options);

  // Tell the groups first.
  void connected(const api::ConnectEvent& event);
  void published(api::Publish publish) { intake_.take(std::move(publish)); }

  // For what Python reports.
  [[nodiscard]] Executor& executor() { return executor_; }

  // The `jobs` object of `holdfast status --json`.
  [[nodiscard]] Value status() const;

 private:
  void advance();

  Options options_;
  Services services_;
  Executor executor_;
  Intake intake_;
  Announcer announcer_;
  api::Handle on_change_;
};

}  // namespace holdfast::jobs
