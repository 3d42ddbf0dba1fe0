#pragma once

// What the daemon and holdfast-salt-job agree on.
//
// The daemon starts `holdfast-salt-job <jid>` with the command's environment, an Order as a
// MessagePack map on kOrderFd, and a socket on kHandoverFd.
//
// The command runs when the byte kLeave comes on the socket. If the socket ends first, the result
// says "unbegun". A result goes to the socket only when the disk will not take it.

#include <cstdint>
#include <string>

#include "base/fields.h"

namespace holdfast::jobs {

inline constexpr char kRunnerName[] = "holdfast-salt-job";
inline constexpr int kOrderVersion = 3;
inline constexpr int kOrderFd = 3;
inline constexpr int kHandoverFd = 4;
inline constexpr char kLeave = '!';
inline constexpr char kProgressName[] = "holdfast-progress";  // See progress.h.

// Each program has its own type for a map.
template <typename Map>
struct Order {
  int version = kOrderVersion;  // An upgrade can replace the program under a running daemon.
  std::string function;         // "cmd.run", "cmd.run_all" or "cmd.retcode".
  std::string command;          // For the shell.
  int64_t output_limit = 0;
  int64_t timeout_ms = 0;   // From its leave. Zero is none.
  std::string pid_file;     // Names the daemon, which a deadline spares.
  int64_t oom_kills = 0;    // The kernel's count, just before.
  std::string proc_file;    // Where Salt looks for this job while it runs.
  Map published;            // What goes in that file, less `pid`.
  std::string result_file;  // Less its suffix.
  std::string job;          // These four are copied to the result.
  std::string attempt;
  std::string master;
  std::string minion;
  Map load;  // The return, less `return`, `retcode` and `success`.
  HOLDFAST_FIELDS(Order, version, function, command, output_limit, timeout_ms, pid_file, oom_kills,
                  proc_file, published, result_file, job, attempt, master, minion, load)
};

inline constexpr int kResultVersion = 1;
inline constexpr char kResultSuffix[] = ".result";
inline constexpr char kUnfinishedSuffix[] = ".tmp";

}  // namespace holdfast::jobs
