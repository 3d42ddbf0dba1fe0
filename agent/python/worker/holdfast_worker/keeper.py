"""Keeps a job's whole tree of processes below this one, and ends it at the job's deadline.

The keeper is a process of its own, so it needs neither the daemon nor a job that still listens.
"""

from __future__ import annotations

import contextlib
import ctypes
import glob
import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Container
from pathlib import Path

import psutil
import salt.utils.process

# From SIGTERM to SIGKILL, and from then until a process that the kernel holds is given up.
# The native runner has the same.
GRACE_SECONDS = 5.0
_LOOK_SECONDS = 0.05
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


def _prctl(option: int, value: int) -> None:
    ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value))


class _SignalEvent(ctypes.Structure):
    """The start of struct sigevent, and room for the rest. Zeros there ask for a signal."""

    _fields_ = (("value", ctypes.c_void_p), ("signal", ctypes.c_int), ("rest", ctypes.c_int * 16))


def _go_on_in(seconds: float) -> None:
    """SIGCONT from then on, each second: a job that stops its process group stops its keeper."""
    with contextlib.suppress(OSError, AttributeError, OverflowError):
        times = (ctypes.c_long * 4)(1, 0, min(max(int(seconds), 1), 2**31 - 1), 0)
        library, timer = ctypes.CDLL("librt.so.1"), ctypes.c_void_p()
        event = _SignalEvent(signal=signal.SIGCONT)
        if not library.timer_create(time.CLOCK_MONOTONIC, ctypes.byref(event), ctypes.byref(timer)):
            library.timer_settime(timer, 0, times, None)


def _pid_in(path: str) -> int:
    with (
        contextlib.suppress(OSError, ValueError, IndexError),
        open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file,
    ):
        return int((file.read(32) or b"").split()[0])
    return 0


class Keeper:
    def __init__(self, body: Callable[[], None], *, keeps_orphans: bool, pid_file: str) -> None:
        """Runs `body` in a child. `pid_file` names the daemon, which that may start anew."""
        self._pid_file = pid_file
        self._spared = {os.getpid(), *(child.pid for child in multiprocessing.active_children())}
        self.exit_code: int | None = None  # minus the signal, if one ended the job
        keeper = os.getpid()

        def enter() -> None:
            # The daemon watches the keeper, and a job that it reports as lost must not run on.
            _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            if os.getppid() == keeper:
                body()

        _prctl(_PR_SET_CHILD_SUBREAPER, keeps_orphans)
        job = salt.utils.process.SignalHandlingProcess(
            target=enter, name=multiprocessing.current_process().name
        )
        job.start()
        self._job: int = job.pid
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])

    def wait(self, deadline: Callable[[], float]) -> bool:
        """Whether the job's own process has ended by that time of the monotonic clock."""
        _go_on_in(deadline() - time.monotonic())
        self._reap()
        while self.exit_code is None and (left := deadline() - time.monotonic()) > 0:
            signal.sigtimedwait([signal.SIGCHLD], min(left, 3600))
            self._reap()
        return self.exit_code is not None

    def end_all(self, busy: set[int]) -> tuple[list[str], int]:
        """Returns the names of the job's programs, and how many processes could not be ended.

        Those that are `busy` get the time to note how their step ended.
        """
        self._spare_services()
        names = []
        for pid in self._tree():
            # Not psutil's name, which may read the memory of a process that the kernel holds.
            with contextlib.suppress(OSError):
                name = Path(f"/proc/{pid}/comm").read_text(errors="replace").rstrip("\n")
                names += [name] if pid not in {self._job, *busy} else []
        self._signal(signal.SIGTERM)
        self._signal(signal.SIGCONT)
        start = time.monotonic()
        while self._tree() and (passed := time.monotonic() - start) < 2 * GRACE_SECONDS:
            if passed > GRACE_SECONDS:
                self._signal(signal.SIGKILL, but=busy if passed < 1.5 * GRACE_SECONDS else ())
            time.sleep(_LOOK_SECONDS)
        return list(dict.fromkeys(names)), len(self._tree())

    def _spare_services(self) -> None:
        """Where init scripts start them, they are orphans like any other, but for a pid file."""
        self._spared.add(_pid_in(self._pid_file))
        if not os.path.exists("/run/systemd/system"):
            named = map(_pid_in, [*glob.glob("/run/*.pid"), *glob.glob("/run/*/*.pid")])
            orphans = {child.pid for child in psutil.Process().children()} - {self._job}
            self._spared |= orphans.intersection(named)

    def _signal(self, number: int, *, but: Container[int] = ()) -> None:
        for pid in self._tree():
            if pid not in but:
                with contextlib.suppress(OSError):
                    os.kill(pid, number)

    def _tree(self) -> list[int]:
        """Parents first, so that none of them sees its child die and goes on to its next step."""
        self._reap()
        children: dict[int, list[int]] = {}
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error):
                children.setdefault(psutil.Process(pid).ppid(), []).append(pid)
        tree = [os.getpid()]
        for parent in tree:
            tree += [child for child in children.pop(parent, ()) if child not in self._spared]
        return tree[1:]

    def _reap(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._job and self.exit_code is None:
                    self.exit_code = os.waitstatus_to_exitcode(ended[1])
