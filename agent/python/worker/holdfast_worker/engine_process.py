"""The life of one engine's or beacon's process, from the fork to its end."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import hashlib
import importlib
import inspect
import json
import logging
import os
import signal
import socket
import sys
import threading
from typing import Any, NoReturn

from holdfast_worker.beacon import Beacon, Rhythm
from holdfast_worker.engine import Engine
from holdfast_worker.minion import build
from holdfast_worker.protocol import StartChild

log = logging.getLogger(__name__)

STOP = b"stop"

_PR_SET_PDEATHSIG = 1
_PR_SET_NAME = 15
_LARGEST_REPORT = 1 << 16
_LONGEST_REASON = 1000


def read_report(line: socket.socket) -> dict[str, Any] | None:
    """For the host: the child's next report, or None at the end."""
    try:
        packet = line.recv(_LARGEST_REPORT)
    except ConnectionResetError:
        # It died without reading our request to stop.
        return None
    report: dict[str, Any] | None = json.loads(packet) if packet else None
    return report


def _report(line: socket.socket, what: str, **more: Any) -> None:
    with contextlib.suppress(OSError):
        line.send(json.dumps({"type": what, **more}).encode())


def stamp_of(paths: list[str]) -> str:
    """Differs once one of these files, or a file in one of these packages, has changed."""
    files = list(paths)
    for path in paths:
        for directory, _subdirectories, names in os.walk(path):
            files += [os.path.join(directory, name) for name in names if name.endswith(".py")]
    digest = hashlib.sha256()
    for file in sorted(files):
        with contextlib.suppress(OSError):
            if not os.path.isdir(file):
                status = os.stat(file)
                digest.update(repr((file, status.st_size, status.st_mtime_ns)).encode())
    return digest.hexdigest()


def _prctl(option: int, value: int | bytes) -> None:
    argument = ctypes.c_ulong(value) if isinstance(value, int) else ctypes.c_char_p(value)
    ctypes.CDLL(None).prctl(option, argument, 0, 0, 0)


def _take_name(order: StartChild) -> None:
    with contextlib.suppress(ImportError):
        title = f"salt-{order.kind} {order.name}"
        importlib.import_module("setproctitle").setproctitle(title)
    _prctl(_PR_SET_NAME, order.name.encode(errors="replace")[:15])


def _await_predecessor(order: StartChild) -> None:
    """The one that the last daemon started may still be in its grace period.

    The lock is not inherited by forks, and is held until this process ends.
    """
    path = os.path.join(os.path.dirname(order.start.request_socket), "residents.lock")
    digest = hashlib.sha256(f"{order.kind} {order.name}".encode()).digest()
    fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    fcntl.lockf(fd, fcntl.LOCK_EX, 1, int.from_bytes(digest[:7], "big"))


class _Stopper(threading.Thread):
    """Waits for the host's word.

    In a signal handler, stop() could deadlock with what it interrupts, and an engine that sets a
    handler of its own would never get it.
    """

    def __init__(self, line: socket.socket) -> None:
        super().__init__(name="stopper", daemon=True)
        self._line = line
        self.plugin: Engine | Beacon | None = None
        self.asked = False

    def run(self) -> None:
        with contextlib.suppress(OSError):
            self._line.recv(len(STOP))
        self.asked = True
        if self.plugin is None:
            os._exit(0)
        self.plugin.stop()


def _run(order: StartChild, line: socket.socket, stopper: _Stopper, beat: float | None) -> None:
    _await_predecessor(order)
    minion = build(order.start)
    _take_name(order)
    plugin: Engine | Beacon
    if order.kind == "engine":
        plugin = Engine(minion, order.name, order.options)
    else:
        rhythm = Rhythm(beat, lambda time: _report(line, "beat", time=time))
        plugin = Beacon(minion, order.name, order.options, rhythm)
    # Watched before it is loaded, so that one that cannot be loaded starts once it is mended.
    synced = os.path.join(minion.opts["extension_modules"], f"{order.kind}s", plugin.module)
    paths = [f"{synced}.py", synced]
    _report(line, "code", paths=paths, stamp=stamp_of(paths))
    source = inspect.getsourcefile(inspect.unwrap(plugin.load()))
    if source and source not in paths:
        _report(line, "code", paths=[*paths, source], stamp=stamp_of([*paths, source]))
    stopper.plugin = plugin
    _report(line, "ready")
    plugin.run()


def live(order: StartChild, host_pid: int, line: socket.socket, beat: float | None) -> NoReturn:
    status = 1
    stopper = _Stopper(line)
    try:
        os.setsid()
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() == host_pid:
            stopper.start()
            _run(order, line, stopper, beat)
            _report(line, "failed", why="returned")
            status = 0
    except SystemExit as request:
        status = request.code if isinstance(request.code, int) else int(bool(request.code))
    except BaseException as error:
        _report(line, "failed", why=f"failed: {type(error).__name__}: {error}"[:_LONGEST_REASON])
        log.exception("The %s %s failed", order.kind, order.name)
    finally:
        try:
            if stopper.asked:
                signal.signal(signal.SIGTERM, signal.SIG_IGN)
                stopper.join()
            logging.shutdown()
            sys.stdout.flush()
        finally:
            os._exit(status)
