// Guards are watched by a process of their own, which the daemon starts when one is asked for. So
// an undo needs neither the job that made the change nor the daemon. All three speak as in
// control.h, and holdfast_worker/guard.py is a second client.
//
//   client  -> daemon   trial.watch    have a watcher run; gives the default `timeout`
//   client  -> watcher  begin          a Request; answered once the change may begin, or may not
//   client  -> watcher  finish         an Ending; answered with the verdict
//   watcher -> daemon   trial.prove    try a new connection for `seconds`; fails with the finding
//   watcher -> daemon   trial.changed  read the store again
//   watcher -> daemon   trial.report   send this end of a trial to the masters
//
// The watcher answers as trial::to_value() does, also when it refuses. A client repeats a call that
// fails, with the same id.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/fields.h"

namespace holdfast::guard {

inline constexpr std::string_view kWatcherCommand = "watch-guards";

struct Places {
  std::string state_dir;
  std::string run_dir;

  [[nodiscard]] std::string store() const { return state_dir + "/guards"; }
  [[nodiscard]] std::string socket() const { return run_dir + "/guard.sock"; }
};

struct Request {
  std::string id;  // 32 hex digits
  std::string name;
  double timeout = 0;
  std::vector<std::string> files;
  std::string undo;       // For /bin/sh; may be empty.
  std::string directory;  // Where that runs,
  std::string path;       // and its PATH.
  // The change is over when the caller says so, or it and its command are gone. Before an undo the
  // command is killed, with all that it has started. A caller that has no command gets `signal`,
  // and all that it has started is killed.
  int caller = 0;
  int command = 0;
  int signal = 0;

  HOLDFAST_FIELDS(request, id, name, timeout, files, undo, directory, path, caller, command, signal)
};

struct Ending {
  std::string id;
  bool began = true;
  std::string failure;

  HOLDFAST_FIELDS(ending, id, began, failure)
};

}  // namespace holdfast::guard
