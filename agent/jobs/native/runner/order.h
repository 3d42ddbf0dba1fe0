#pragma once

// What the daemon and holdfast-salt-job agree on.
//
// The daemon starts `holdfast-salt-job <jid>` with the command's environment, an order on kOrderFd
// and a socket on kHandoverFd. The order is one MessagePack map:
//
//   version       kOrderVersion; an upgrade can replace this program under a running daemon
//   function      "cmd.run", "cmd.run_all" or "cmd.retcode"
//   command       the text for the shell
//   output_limit  bytes
//   proc_file     the path at which Salt looks for this job while it runs
//   published     what goes in that file, less `pid`
//   result_file   the path of the result, less its suffix
//   job, attempt, master
//                 copied to the result
//   load          the return, less `return`, `retcode` and `success`
//
// The command runs when the byte kLeave comes on the socket. If the socket ends first, the result
// says "unbegun". A result goes to the socket only when the disk will not take it.

namespace holdfast::jobs {

inline constexpr char kRunnerName[] = "holdfast-salt-job";
inline constexpr int kOrderVersion = 2;
inline constexpr int kOrderFd = 3;
inline constexpr int kHandoverFd = 4;
inline constexpr char kLeave = '!';

inline constexpr int kResultVersion = 1;
inline constexpr char kResultSuffix[] = ".result";
inline constexpr char kUnfinishedSuffix[] = ".tmp";

}  // namespace holdfast::jobs
