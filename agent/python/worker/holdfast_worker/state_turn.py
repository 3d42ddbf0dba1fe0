"""Lets a state run wait for the one in progress, where Salt would fail it.

That is for startup_states, and for jobs that may wait. These take turns by a lock. Any other state
run, such as a scheduled one, shows only by its proc file.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgpack
import salt.utils.minion

_POLL_SECONDS = 0.2
# Salt lets these run beside a state run, which some of them are there to steer.
_BESIDE_A_RUN = frozenset(
    f"state.{name}"
    for name in (
        *("pause", "resume", "soft_kill", "get_pauses", "running", "event"),
        *("disable", "enable", "list_disabled", "check_request", "clear_request"),
    )
)
_listeners: list[Callable[[float], None]] = []


def is_needed_for(load: dict[str, Any]) -> bool:
    functions = load["fun"] if isinstance(load["fun"], list) else [load["fun"]]
    keywords = [load.get("kwarg"), *(load["arg"] if isinstance(load["arg"], list) else [])]
    if any(isinstance(each, dict) and each.get("concurrent") for each in keywords):
        return False
    return any(str(name).startswith("state.") and name not in _BESIDE_A_RUN for name in functions)


def report_waits(waited: Callable[[float], None]) -> None:
    """From now on, tell of each bit of time that this process waits for another state run."""
    _listeners.append(waited)
    running = salt.utils.minion.running
    looks: dict[object, float] = {}

    # With a number for `queue`, and before it had a queue on disk, Salt looks again and again.
    def running_and_report(opts: Any) -> Any:
        for frame, _ in traceback.walk_stack(None):
            code, now = frame.f_code, time.monotonic()
            if code.co_name == "_wait" and code.co_filename.endswith("/modules/state.py"):
                waited(now - looks.get(frame, now))
                looks[frame] = now
        return running(opts)

    salt.utils.minion.running = running_and_report


class Turn:
    def __init__(self, proc_directory: str) -> None:
        """The lock is on that directory, so that a full disk allows it."""
        self._lock = os.open(proc_directory, os.O_RDONLY | os.O_DIRECTORY)
        self._proc = Path(proc_directory)

    def reserve(self) -> bool:
        """Take the lock if it is free. A process that is forked from here on shares it."""
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def close(self) -> None:
        os.close(self._lock)

    def take(self) -> bool:
        """Take it if it has come."""
        if self.reserve() and not self._others_run():
            return True
        self.give_up()
        return False

    def give_up(self) -> None:
        fcntl.flock(self._lock, fcntl.LOCK_UN)

    def watch(self, seconds: float) -> None:
        """Return when it could be taken, or after that long."""
        end = time.monotonic() + seconds
        while not self.take() and time.monotonic() < end:
            time.sleep(_POLL_SECONDS)
        self.give_up()

    @contextlib.contextmanager
    def kept(self, jid: str) -> Iterator[None]:
        """Around the run. It first waits for the lock, unless it has that."""
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        running = salt.utils.minion.running

        # Salt loads its modules before it looks for other runs, and one may have begun by then.
        def once_none_runs(opts: Any) -> Any:
            salt.utils.minion.running = running
            self._stand_back(self._proc / jid)
            return [job for job in running(opts) if not _is_state_run(job)]

        salt.utils.minion.running = once_none_runs
        try:
            yield
        finally:
            salt.utils.minion.running = running
            self.give_up()

    def _stand_back(self, own_file: Path) -> None:
        """Without our proc file meanwhile: a run with `queue` might otherwise wait for ours."""
        while self._others_run():
            content = b""
            with contextlib.suppress(OSError):
                content = own_file.read_bytes()
                own_file.unlink()
            since = time.monotonic()
            while self._others_run():
                time.sleep(_POLL_SECONDS)
                before, since = since, time.monotonic()
                for waited in _listeners:
                    waited(since - before)
            if content:
                with contextlib.suppress(OSError):
                    own_file.write_bytes(content)

    def _others_run(self) -> bool:
        # Not by Salt's own reader, which removes a file that its job has only just opened.
        for path in self._proc.glob("*"):
            with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
                job = msgpack.unpackb(
                    path.read_bytes(), strict_map_key=False, unicode_errors="ignore"
                )
                pid = job["pid"]
                is_others = pid != os.getpid() and _is_state_run(job)
                if is_others and b"salt" in Path(f"/proc/{pid}/cmdline").read_bytes():
                    return True
        return False


def _is_state_run(job: dict[str, Any]) -> bool:
    return str(job.get("fun")).startswith("state.")
