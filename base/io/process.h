#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/io/loop.h"
#include "base/result.h"

namespace holdfast::io {

struct ExitStatus {
  int code = 0;
  int signal = 0;  // not 0 if a signal ended the process
};

struct ProcessOptions {
  std::string program;                                  // without a slash, looked up on our PATH
  std::vector<std::string> arguments;                   // argv, from its first element
  std::optional<std::vector<std::string>> environment;  // "NAME=value"; ours if not given
  std::string directory;                                // ours if empty
  // Element n becomes the child's descriptor n. Those of 0 to 2 that are missing or -1 are
  // /dev/null. The caller keeps its own copies.
  std::vector<int> descriptors;
  bool new_session = false;
  // When memory runs out, the kernel is to kill it before this process.
  bool expendable = false;
};

namespace detail {
struct Child;
struct LetChildGo {
  void operator()(Child* child) const;
};
}  // namespace detail

// Asks the kernel's out-of-memory killer to take this process last, unless whoever started it has
// chosen otherwise. Call it before any child is started; none inherits the protection.
void protect_from_oom_killer();

// A child, started with default signal handling and an empty mask. Destroying the owner does not
// end the child; it is reaped when it exits.
class Process {
 public:
  [[nodiscard]] static Result<Process> spawn(Loop& loop, const ProcessOptions& options,
                                             std::function<void(ExitStatus)> on_exit);

  [[nodiscard]] pid_t pid() const;
  // Both do nothing once the child has been reaped, when its id may be another's.
  void signal(int number) const;
  // For a child in a new session.
  void signal_group(int number) const;

 private:
  explicit Process(detail::Child* child) : child_(child) {}

  std::unique_ptr<detail::Child, detail::LetChildGo> child_;
};

struct FdPair {
  UniqueFd first;   // of a pipe, the end to read
  UniqueFd second;  // of a pipe, the end to write
};
[[nodiscard]] Result<FdPair> make_pipe();
[[nodiscard]] Result<FdPair> make_socket_pair();

}  // namespace holdfast::io
