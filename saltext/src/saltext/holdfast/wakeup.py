"""Lets one process tell another that there is something new in a database, so nobody polls fast.

A wake-up carries no data and may be lost: every waiter also looks again after a while.
"""

import contextlib
import hashlib
import os
import select
import socket
from pathlib import Path

SENDER = "sender"
BATCHES = "batches"
SUPERVISOR = "supervisor"
EVENT_WAIT = "e-"
JOB_WAIT = "j-"
_MAX_DRAIN = 64


def for_destination(name: str) -> str:
    # Short, as the path of a socket is limited to 107 bytes.
    return "r" + hashlib.sha256(name.encode()).hexdigest()[:10]


class Waiter:
    """Listens under one or more names."""

    def __init__(self, paths: list[Path]) -> None:
        self._sockets = {path: socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) for path in paths}
        for path, listener in self._sockets.items():
            listener.setblocking(False)
            path.unlink(missing_ok=True)
            listener.bind(str(path))

    def wait(self, seconds: float, *others: int) -> bool:
        """Sleep until woken or until one of the `others` is readable. False after `seconds`."""
        poller = select.poll()
        for descriptor in (*(s.fileno() for s in self._sockets.values()), *others):
            poller.register(descriptor, select.POLLIN)
        is_woken = bool(poller.poll(max(seconds, 0) * 1000))
        for listener in self._sockets.values():
            with contextlib.suppress(BlockingIOError):
                for _ in range(_MAX_DRAIN):
                    listener.recv(1)
        return is_woken

    def close(self) -> None:
        for path, listener in self._sockets.items():
            listener.close()
            path.unlink(missing_ok=True)


class Wakeups:
    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def listen(self, *names: str) -> Waiter:
        self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        return Waiter([self._directory / name for name in names])

    def wake(self, name: str) -> None:
        # A socket for each, since wake-ups that a stopped listener leaves unread would use up a
        # shared socket's buffer.
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as out:
            out.sendto(b"!", socket.MSG_DONTWAIT, f"{self._directory}/{name}")

    def remove(self, name: str) -> None:
        (self._directory / name).unlink(missing_ok=True)

    def of_waits(self, kind: str) -> set[str]:
        """A wait's socket is named by its kind and its id."""
        try:
            return {name for name in os.listdir(self._directory) if name.startswith(kind)}
        except FileNotFoundError:
            return set()
