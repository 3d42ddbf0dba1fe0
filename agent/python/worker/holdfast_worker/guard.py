"""A client of the watcher of guards: see agent/trial/guard/protocol.h."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import signal
import time
import uuid
from typing import Any

from holdfast_worker import control

# Before an undo, the watcher sends this to the process that is making the change.
STOP_SIGNAL = signal.SIGRTMIN + 4
_WAIT_FOR_WATCHER_SECONDS = 30.0
_LONGEST_TIMEOUT_SECONDS = 86400


class GuardError(Exception):
    """In words for the operator."""


def checked_timeout(timeout: Any) -> float | None:
    if timeout is None:
        return None
    if type(timeout) not in (int, float) or not 1 <= timeout <= _LONGEST_TIMEOUT_SECONDS:
        raise GuardError(f"timeout takes seconds, 1 to {_LONGEST_TIMEOUT_SECONDS}")
    return float(timeout)


@dataclasses.dataclass
class Guard:
    run_dir: str
    name: str
    files: list[str]
    undo: str
    timeout: float | None
    id: str = dataclasses.field(default_factory=lambda: uuid.uuid4().hex)

    @classmethod
    def checked(cls, run_dir: str, name: str, files: Any, undo: Any, timeout: Any) -> Guard:
        """From arguments as a state was given them."""
        paths = [] if files is None else [files] if isinstance(files, str) else files
        if not isinstance(paths, list) or not all(
            isinstance(path, str) and os.path.isabs(path) for path in paths
        ):
            raise GuardError("files takes a list of absolute paths")
        if not isinstance(undo, str | None):
            raise GuardError("undo takes a shell command, as text")
        command = (undo or "").strip()
        if not paths and not command:
            raise GuardError("give files or undo: without them nothing could be undone")
        return cls(run_dir, name, list(paths), command, checked_timeout(timeout))

    def begin(self) -> None:
        """Once this has returned, the change may be made."""
        try:
            default = self._ask_for_watcher()["timeout"]
        except control.ControlError as error:
            raise GuardError(f"Not begun: holdfast cannot watch it: {error}") from error
        self.timeout = self.timeout or default
        request = {
            "id": self.id,
            "name": self.name,
            "timeout": self.timeout,
            "files": self.files,
            "undo": self.undo,
            "directory": "/",
            "path": os.environ.get("PATH", ""),
            "caller": os.getpid(),
            "command": 0,
            "signal": int(STOP_SIGNAL),
        }
        trial = self._ask_watcher("begin", request, _WAIT_FOR_WATCHER_SECONDS)
        if trial["state"] != "changing":
            raise GuardError(trial["comment"])

    def finish(self, failure: str) -> tuple[bool, str]:
        """Wait for the verdict: whether the change stays, and in words. A `failure` undoes it."""
        ending = {"id": self.id, "began": True, "failure": failure}
        try:
            patience = (self.timeout or 0) + _WAIT_FOR_WATCHER_SECONDS
            trial = self._ask_watcher("finish", ending, patience)
        except GuardError as error:
            return False, f"No verdict: {error}. The trial goes on when holdfast starts"
        return trial["state"] in ("kept", "unproven", "proving"), trial["comment"]

    def _ask_for_watcher(self) -> Any:
        return control.call(self.run_dir, "trial.watch")

    def _ask_watcher(self, command: str, arguments: Any, patience: float) -> Any:
        """Only the time in which no watcher is there counts against `patience`."""
        pause = 0.005
        while True:
            try:
                return control.call(
                    self.run_dir, command, arguments, name="guard.sock", seconds=None
                )
            except control.ControlError as error:
                if patience <= 0:
                    raise GuardError(f"the watcher of guards does not answer: {error}") from error
            failed_at = time.monotonic()
            with contextlib.suppress(control.ControlError):
                self._ask_for_watcher()
            time.sleep(pause)
            patience -= time.monotonic() - failed_at
            pause = min(2 * pause, 0.5)
