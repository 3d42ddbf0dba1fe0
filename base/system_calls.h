// The numbers of system calls that are newer than the portable build's headers, which are those of
// Linux 4.18. They are the same on amd64 and arm64.
#pragma once

#include <sys/syscall.h>

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
