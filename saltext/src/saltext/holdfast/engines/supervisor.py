"""Keeps a set of child processes as it is wanted: the extension's own, and the operator's engines.

A child is `running`, `stopping` (it got SIGTERM, and SIGKILL follows) or in `backoff` after an exit
that nobody asked for. A new revision stops the old process before it starts the new one.
"""

import contextlib
import logging
import os
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.process import BaseProcess

import psutil

from .. import liveness, wakeup
from ..errors import HoldfastError
from ..extension import Extension
from ..store.processes import ENGINE, SERVICE, Status

log = logging.getLogger(__name__)

RUNNING = "running"
STOPPING = "stopping"
BACKOFF = "backoff"
NAME = "supervisor"
_FIRST_BACKOFF_SECONDS = 1.0
_LAST_BACKOFF_SECONDS = 60.0
_STABLE_SECONDS = 60.0  # a child that ran this long is in no crash loop
_IDLE_SECONDS = 5.0

Key = tuple[str, str]  # kind and name
Spawn = Callable[[str, str], BaseProcess]


@dataclass
class _Child:
    revision: str
    state: str = BACKOFF
    process: BaseProcess | None = None
    identity: str | None = None
    since: float = 0.0  # wall clock, to be shown
    started: float = 0.0  # these two are monotonic
    deadline: float = 0.0  # of the backoff, or of the stop
    crashes: int = 0
    restarts: int = 0
    error: str | None = None


class Supervisor:
    def __init__(self, ext: Extension, own: list[Key], spawn: Spawn) -> None:
        self._ext = ext
        self._own = dict.fromkeys(own, "")
        self._wanted = dict(self._own)
        self._spawn = spawn
        self._children: dict[Key, _Child] = {}
        self._is_ending = False
        self._since = time.time()
        self._reported: list[Status] = []

    def run(self) -> None:
        """Returns after SIGTERM, once every child has stopped."""
        waiter = self._ext.wakeups.listen(wakeup.SUPERVISOR)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self.end())
        while True:
            pause = self.step(time.monotonic())
            if self._is_ending and not self._children:
                return
            exits = [c.process.sentinel for c in self._children.values() if c.process]
            waiter.wait(pause, *exits)

    def end(self) -> None:
        self._is_ending = True
        self._ext.wakeups.wake(wakeup.SUPERVISOR)

    def step(self, now: float) -> float:
        """Returns how long nothing is due, unless a child exits or we are woken."""
        self._read_wanted()
        for key in {**self._wanted, **self._children}:
            self._tend(key, now)
        self._report()
        deadlines = [c.deadline - now for c in self._children.values() if c.state != RUNNING]
        return max(min([_IDLE_SECONDS, *deadlines]), 0.01)

    def _read_wanted(self) -> None:
        if self._is_ending:
            self._wanted = {}
            return
        try:
            engines = self._ext.processes.engines()
        except HoldfastError as error:  # what runs keeps running
            self._ext.faults.add("read the engines", error)
            return
        self._wanted = self._own | {(ENGINE, name): rev for name, rev in engines.items()}

    def _tend(self, key: Key, now: float) -> None:
        revision, child = self._wanted.get(key), self._children.get(key)
        if child and child.process and not child.process.is_alive():
            self._reap(key, child, child.process, now)
        if child and child.revision != revision:
            if child.process:
                self._stop(child, child.process, now)
                return
            del self._children[key]
            child = None
        if revision is None:
            return
        child = child or self._children.setdefault(key, _Child(revision))
        if child.state == BACKOFF and now >= child.deadline:
            self._start(key, child, now)

    def _start(self, key: Key, child: _Child, now: float) -> None:
        child.started = now
        child.restarts += child.since > 0
        try:
            child.process = self._spawn(*key)
        except (HoldfastError, OSError) as error:
            self._back_off(key, child, f"cannot start: {error}", now)
            return
        child.identity = liveness.identify(child.process.pid or 0)
        child.state, child.since = RUNNING, time.time()
        self._announce(key, "started", {"pid": child.process.pid})

    def _stop(self, child: _Child, process: BaseProcess, now: float) -> None:
        if child.state == RUNNING:
            child.state, child.since = STOPPING, time.time()
            child.deadline = now + self._ext.settings.stop_timeout
            process.terminate()
        elif now >= child.deadline:
            with contextlib.suppress(psutil.Error):
                for descendant in psutil.Process(process.pid).children(recursive=True):
                    descendant.kill()
            process.kill()

    def _reap(self, key: Key, child: _Child, process: BaseProcess, now: float) -> None:
        code = process.exitcode or 0
        process.close()
        child.process = child.identity = None
        if child.state == STOPPING or self._is_ending:
            child.state = BACKOFF
            self._announce(key, "stopped", {"killed": code == -signal.SIGKILL})
        else:
            how = f"was ended by signal {-code}" if code < 0 else f"exited with status {code}"
            self._back_off(key, child, how, now)

    def _back_off(self, key: Key, child: _Child, error: str, now: float) -> None:
        child.crashes = 0 if now - child.started >= _STABLE_SECONDS else min(child.crashes, 16)
        pause = min(_FIRST_BACKOFF_SECONDS * 2**child.crashes, _LAST_BACKOFF_SECONDS)
        child.crashes += 1
        child.state, child.since, child.error = BACKOFF, time.time(), error
        child.deadline = now + pause
        log.warning("holdfast: %s %s %s; starting it again in %g s", *key, error, pause)
        self._announce(key, "crashed", {"error": error, "retry_seconds": pause})

    def _announce(self, key: Key, what: str, data: dict[str, object]) -> None:
        kind, name = key
        if kind == ENGINE and not self._is_ending:  # by then the bus is going away too
            self._ext.master.fire(f"holdfast/engine/{name}/{what}", {"name": name, **data})

    def _report(self) -> None:
        myself = liveness.identify(os.getpid())
        statuses = [Status(SERVICE, NAME, "", RUNNING, myself, self._since, 0, None)] + [
            Status(*key, c.revision, c.state, c.identity, c.since, c.restarts, c.error)
            for key, c in self._children.items()
        ]
        if statuses != self._reported:
            try:
                self._ext.processes.report(statuses)
                self._reported = statuses
            except HoldfastError as error:
                self._ext.faults.add("report on processes", error)


def is_running(ext: Extension) -> bool:
    status = ext.processes.statuses(SERVICE).get(NAME)
    return status is not None and liveness.is_alive(status.process)
