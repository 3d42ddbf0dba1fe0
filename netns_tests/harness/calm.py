"""Keeps the tests that need a calm machine apart from those that load it, across processes.

A starved master really is silent, so a test that allows no false alarm cannot pass beside one that
starts masters or renders states. Tests of one kind run side by side, never beside the other kind.
"""

import fcntl
from typing import IO

from .isolation import run_directory


class Turn:
    def __init__(self) -> None:
        self._held: IO[str] | None = None

    def take(self, calm: bool) -> None:
        """Wait until no test of the other kind runs, and keep them out until release()."""
        if self._held:
            return
        ours, theirs = ("calm", "busy") if calm else ("busy", "calm")
        with _lock("queue", fcntl.LOCK_EX), _lock(theirs, fcntl.LOCK_EX):
            self._held = _lock(ours, fcntl.LOCK_SH)

    def release(self) -> None:
        if self._held:
            self._held.close()
            self._held = None


def _lock(name: str, kind: int) -> IO[str]:
    file = (run_directory() / f"{name}.lock").open("w")
    fcntl.flock(file, kind)
    return file
