"""The daemon is what Salt's modules mean by the minion's process: a worker comes and goes.

Its pid is never remembered. A job can outlive its daemon, and the number then be another program's.
"""

from __future__ import annotations

import contextlib
import functools
import os
import re
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import salt.loader

from holdfast_worker import channel, control
from holdfast_worker.protocol import Start

_CREDENTIALS = struct.Struct("3i")
_POLL_SECONDS = 0.05
# How long a daemon that is to stop gets to deliver the result that says so.
_DELIVERY_SECONDS = 10.0


def current_pid(run_dir: str) -> int | None:
    """None while no daemon runs."""
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            channel.connect(connection, os.path.join(run_dir, "jobs.sock"))
        except OSError:
            return None
        peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    # 0 is a process of another PID namespace. To kill(), it would mean our own group.
    return int(_CREDENTIALS.unpack(peer)[0]) or None


def stand_for(start: Start) -> None:
    """Have this process give the daemon's pid and grain, and salt-minion's name, for its own."""
    # It is the syslog returner's default tag.
    sys.argv = ["salt-minion"]
    collect = salt.loader.grains
    configured = start.options.get("grains") or {}

    @functools.wraps(collect)
    def collect_as_daemon(opts: Any, *args: Any, **kwargs: Any) -> Any:
        grains = collect(opts, *args, **kwargs)
        pid = grains.get("pid")
        # Salt's cache has the pid of whoever wrote it. A site's own grain of that name stays.
        may_be_cached = opts.get("grains_cache") and isinstance(pid, int)
        if pid == os.getpid() or (may_be_cached and "pid" not in configured):
            grains["pid"] = current_pid(os.path.dirname(start.request_socket))
        if "holdfast" not in configured:
            grains["holdfast"] = {"version": start.daemon_version}
        return grains

    salt.loader.grains = collect_as_daemon


def _wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(_POLL_SECONDS)
    return True


def _has_ended(pid: int) -> bool:
    """A zombie has, once its last thread has let go of the minion's lock."""
    try:
        status = Path(f"/proc/{pid}/status").read_bytes()
    except OSError:
        # With hidepid, /proc does not show the daemon even to its own user.
        with contextlib.suppress(OSError):
            os.kill(pid, 0)
            return False
        return True
    return b"\nState:\tZ" in status and b"\nThreads:\t1\n" in status


def _signal(run_dir: str, pid: int) -> None:
    if current_pid(run_dir) == pid:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)


def stop(run_dir: str, pid: int, seconds: float) -> bool:
    """Returns whether it has ended in that time."""
    _signal(run_dir, pid)
    return _wait_until(lambda: _has_ended(pid), seconds)


def stop_after(run_dir: str, pid: int, jid: str) -> None:
    """Stop it when this process's job has returned: there may be no next daemon to send that."""
    delivered_before = control.call(run_dir, "status")["spool"]["delivered"]

    def has_returned() -> bool:
        if any(job["jid"] == jid for job in control.call(run_dir, "jobs.list")["jobs"]):
            return False
        spool = control.call(run_dir, "status")["spool"]
        return bool(spool["delivered"] > delivered_before and not spool["messages"])

    def wait_and_stop() -> None:
        with contextlib.suppress(control.ControlError):
            _wait_until(has_returned, _DELIVERY_SECONDS)
        _signal(run_dir, pid)

    # A job's process waits for its threads before it ends.
    threading.Thread(target=wait_and_stop, daemon=False).start()


def systemd_unit(run_dir: str) -> str | None:
    """The service that the daemon is, and not one that merely started it, such as cron's."""
    pid = current_pid(run_dir)
    try:
        groups = Path(f"/proc/{pid}/cgroup").read_text()
    except OSError:
        return None
    for unit in re.findall(r"/([^/\n]+\.service)$", groups, re.MULTILINE):
        show = ["systemctl", "show", "--property=MainPID", "--", unit]
        shown = subprocess.run(show, capture_output=True, text=True, check=False).stdout
        if shown.strip() == f"MainPID={pid}" or unit.startswith(("holdfast", "salt-minion")):
            return str(unit)
    return None


class Launch:
    """How the daemon was started."""

    def __init__(self, run_dir: str) -> None:
        told = control.call(run_dir, "launch")
        self.background: bool = told["background"]
        self.command = os.fsdecode(told["command"]).split("\0")[:-1]
        directory = os.fsdecode(told["directory"])
        self.directory = directory if os.path.isdir(directory) else "/"
        self._oom_score: str = told["oom_score"]

    def prepare_successor(self) -> None:
        """A job's score is raised, and each restart would add to the daemon's."""
        with contextlib.suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text(self._oom_score)
