// The two cases in which the daemon is not the process that was started. Both fork, so they must
// come before any thread.
#pragma once

#include "base/file.h"
#include "base/result.h"

namespace holdfast {

// For process 1, as in a container. It stays behind to pass signals on and to collect orphans, and
// exits as its child does. Returns only in that child.
[[nodiscard]] Result<> leave_init_behind();

class Background {
 public:
  // Returns only in a child with a session of its own. The parent exits with 0 on report_up(), or
  // else as the child does.
  [[nodiscard]] static Result<Background> enter();

  // Until this call, errors still reach whoever started the daemon. Call it before the first child
  // process, which would keep a pipe of theirs open.
  static void close_standard_streams();

  void report_up();

 private:
  explicit Background(UniqueFd to_parent) : to_parent_(std::move(to_parent)) {}

  UniqueFd to_parent_;
};

}  // namespace holdfast
