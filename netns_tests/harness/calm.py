"""Keeps the tests that need a calm machine apart from those that load it, across processes.

A starved master really is silent, so a test that allows no false alarm cannot pass beside one that
starts masters or renders states. Tests of one kind run side by side, never beside the other kind.
"""

import contextlib
import fcntl
from collections.abc import Iterator

from .isolation import run_directory


@contextlib.contextmanager
def turn(calm: bool) -> Iterator[None]:
    """Wait until no test of the other kind runs, and keep them out until the block ends."""
    ours, theirs = ("calm", "busy") if calm else ("busy", "calm")
    with open(run_directory() / f"{ours}.lock", "w") as held:
        with (
            open(run_directory() / "queue.lock", "w") as queue,
            open(run_directory() / f"{theirs}.lock", "w") as others,
        ):
            fcntl.flock(queue, fcntl.LOCK_EX)
            fcntl.flock(others, fcntl.LOCK_EX)
            fcntl.flock(held, fcntl.LOCK_SH)
        yield
