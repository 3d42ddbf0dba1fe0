"""A machine with little memory, for the kernel's real out-of-memory killer."""

import contextlib
import os
import signal
import uuid
from collections.abc import Iterator
from pathlib import Path

from .host import Host
from .process import signal_all
from .waiting import wait_until

_GROUPS = Path("/sys/fs/cgroup")


@contextlib.contextmanager
def limited_memory(host: Host, limit: int) -> Iterator[None]:
    """Put the host's processes in a control group of that many bytes. Its end kills them."""
    own = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().split())
    if "memory" in own:
        parent = _GROUPS / f"memory{own['memory']}"
        settings = {"memory.limit_in_bytes": limit, "memory.swappiness": 0}
    else:
        # Version 2 gives no controller to the children of a group that has processes.
        parent, settings = _GROUPS, {"memory.max": limit, "memory.swap.max": 0}
    group = parent / f"holdfast-test-{uuid.uuid4().hex}"
    group.mkdir()
    members = group / "cgroup.procs"
    try:
        for name, value in settings.items():
            (group / name).write_text(str(value))
        for pid in host.pids():
            with contextlib.suppress(ProcessLookupError):
                members.write_text(str(pid))
        yield
    finally:
        wait_until(
            lambda: not signal_all(map(int, members.read_text().split()), signal.SIGKILL),
            "the control group to empty",
        )
        os.rmdir(group)
