#pragma once

#include <sys/types.h>

namespace holdfast::guard {

// Kills all that `root` has started, and `root` too if asked, but not the `daemon`, which it may
// have started anew. Blocks until they are gone, for a
// second at most.
void kill_descendants(pid_t root, bool and_root, pid_t daemon);

}  // namespace holdfast::guard
