"""The parent of every engine and beacon: it has Salt loaded, and forks and stops them on request.

When the daemon goes, however it goes, every child is stopped in the ordinary way.
"""

from __future__ import annotations

import contextlib
import dataclasses
import gc
import importlib
import os
import select
import signal
import socket
import time

from holdfast_worker import compat, engine_process
from holdfast_worker.link import DaemonGoneError, Link
from holdfast_worker.protocol import Alive, ChildNews, Start, StartChild, StopChild, StopTimeout

# Salt syncs code without telling the minion, so the files are looked at.
_CODE_CHECK_SECONDS = 2.0
# What nearly every child imports is loaded once, and shared.
_PRELOADED = (
    "salt.crypt",
    "salt.fileclient",
    "salt.grains.core",
    "salt.modules.cmdmod",
    "salt.utils.event",
    "salt.utils.http",
    "salt.utils.templates",
)

Key = tuple[str, str]


@dataclasses.dataclass
class _Child:
    pid: int
    line: socket.socket
    listening: bool = True
    last_words: str = ""
    stopping: bool = False
    kill_at: float | None = None


def _describe(status: int) -> str:
    if os.WIFSIGNALED(status):
        return f"was killed by signal {os.WTERMSIG(status)}"
    return f"exited with status {os.WEXITSTATUS(status)}"


def _kill(pid: int) -> None:
    """The child and all that it started. It has no group of its own just after the fork."""
    for target in (pid, -pid):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(target, signal.SIGKILL)


class _Host:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._installation = compat.installation_stamp()
        self._children: dict[Key, _Child] = {}
        self._code: dict[Key, tuple[list[str], str]] = {}
        # When each beacon's interval began, for the process that takes its place.
        self._beats: dict[Key, float] = {}
        self._next_code_check = 0.0
        self._stop_timeout = 0.0
        self._leaving = False
        self._signals, self._signal_writer = socket.socketpair()
        self._signal_writer.setblocking(False)
        signal.set_wakeup_fd(self._signal_writer.fileno(), warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, signal.SIGTERM):
            signal.signal(number, lambda _number, _frame: None)

    def run(self) -> None:
        while self._children or not self._leaving:
            ready = self._wait()
            if self._signals.fileno() in ready and signal.SIGTERM in self._signals.recv(4096):
                self._leave()
            if self._link.fileno() in ready and not self._leaving:
                self._serve()
            for key, child in list(self._children.items()):
                self._look_after(key, child)
            if time.monotonic() >= self._next_code_check:
                self._check_code()

    def _wait(self) -> set[int]:
        poll = select.poll()
        poll.register(self._signals, select.POLLIN)
        if not self._leaving:
            poll.register(self._link.fileno(), select.POLLIN)
        deadline = self._next_code_check
        for child in self._children.values():
            if child.listening:
                poll.register(child.line, select.POLLIN)
            deadline = min(deadline, child.kill_at or deadline)
        with self._link.pulse.resting():
            return {fd for fd, _events in poll.poll(max(deadline - time.monotonic(), 0) * 1000)}

    def _tell(self, news: ChildNews | Alive) -> None:
        try:
            self._link.send(news)
        except DaemonGoneError:
            self._leave()

    def _serve(self) -> None:
        try:
            request = self._link.receive()
        except DaemonGoneError:
            self._leave()
            return
        if isinstance(request, StopTimeout):
            self._stop_timeout = request.seconds
        elif isinstance(request, StopChild):
            if child := self._children.get((request.kind, request.name)):
                self._stop(child)
        elif compat.installation_stamp() != self._installation:
            # What a child imported now would not fit what is loaded. The daemon starts a new host.
            self._leave()
        elif isinstance(request, StartChild):
            self._start(request)
        self._tell(Alive())

    def _start(self, order: StartChild) -> None:
        key = (order.kind, order.name)
        self._code.pop(key, None)
        host_pid = os.getpid()
        try:
            ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            pid = os.fork()
        except OSError as error:
            self._tell(ChildNews(*key, "ended", how=f"cannot start: {error}"))
            return
        if pid == 0:
            ours.close()
            self._shed()
            engine_process.live(order, host_pid, theirs, self._beats.get(key))
        theirs.close()
        ours.setblocking(False)
        self._children[key] = _Child(pid, ours)
        self._tell(ChildNews(*key, "forked", pid=pid))

    def _shed(self) -> None:
        """In a new child: let go of what is the host's."""
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGCHLD, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        self._signals.close()
        self._signal_writer.close()
        for child in self._children.values():
            child.line.close()

    def _stop(self, child: _Child) -> None:
        if not child.stopping:
            child.stopping = True
            child.kill_at = time.monotonic() + self._stop_timeout
            with contextlib.suppress(OSError):
                child.line.send(engine_process.STOP)

    def _leave(self) -> None:
        self._leaving = True
        for child in self._children.values():
            self._stop(child)

    def _look_after(self, key: Key, child: _Child) -> None:
        # Left unreaped for now, so that its pid cannot be another's when its group is killed.
        ended = os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        self._hear(key, child)
        if ended:
            _kill(child.pid)
            _pid, status = os.waitpid(child.pid, 0)
            child.line.close()
            del self._children[key]
            self._tell(ChildNews(*key, "ended", how=child.last_words or _describe(status)))
        elif child.kill_at and time.monotonic() >= child.kill_at:
            child.kill_at = None
            self._tell(ChildNews(*key, "overdue"))
            _kill(child.pid)

    def _hear(self, key: Key, child: _Child) -> None:
        while child.listening:
            try:
                report = engine_process.read_report(child.line)
            except BlockingIOError:
                return
            if report is None:
                child.listening = False
            elif report["type"] == "code":
                self._code[key] = (report["paths"], report["stamp"])
            elif report["type"] == "beat":
                self._beats[key] = report["time"]
            elif report["type"] == "ready":
                self._tell(ChildNews(*key, "ready"))
            else:
                child.last_words = report["why"]

    def _check_code(self) -> None:
        self._next_code_check = time.monotonic() + _CODE_CHECK_SECONDS
        for key, (paths, stamp) in list(self._code.items()):
            if engine_process.stamp_of(paths) != stamp:
                del self._code[key]
                self._tell(ChildNews(*key, "changed"))


def serve(link: Link, _start: Start) -> None:
    # A Ctrl-C that ends a daemon in the foreground must leave us time to stop the children.
    os.setsid()
    for name in _PRELOADED:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    # The collector writes to every object that it visits, which would unshare the pages.
    gc.collect()
    gc.freeze()
    _Host(link).run()
