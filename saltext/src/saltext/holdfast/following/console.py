"""What a person sees while a job is followed, and their Ctrl-C."""

import contextlib
import os
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, TextIO

from ..errors import one_line
from ..orchestration.context import listing
from .entry import SUCCEEDED, WORST_FIRST, Entry
from .tracker import Tracker

_BAR_CELLS = 24
_QUIET_SECONDS = 3.0  # without news, after which it says who is missing
_CLEAR_LINE = "\r\x1b[K"


class Console:
    def __init__(self, stream: TextIO | None = None) -> None:
        self._lines = stream
        self._terminal = stream if stream and stream.isatty() else None
        self._bar = ""
        self._counts: Counter[str] = Counter()
        self._outcomes: dict[str, str] = {}
        self._problems: list[str] = []
        self._quiet_since: float | None = time.monotonic()
        self.is_left = False

    def published(self, jid: str, minions: int) -> None:
        self._say([f"Job {jid} is for {minions} minion{'s' * (minions != 1)}."])

    def show(self, tracker: Tracker, changes: Mapping[str, Entry]) -> None:
        lines = [f"Warning: {one_line(p)}" for p in tracker.problems if p not in self._problems]
        self._problems = tracker.problems
        for minion, entry in sorted(changes.items(), key=lambda pair: pair[1].time):
            before = self._outcomes.get(minion)
            self._outcomes[minion] = entry.outcome
            self._counts[entry.outcome] += 1
            self._counts[before or ""] -= 1
            if not entry.is_open and entry.outcome != before:
                detail = f": {one_line(entry.detail)}" if entry.detail else ""
                lines.append(f"{one_line(minion)} {entry.outcome}{detail}")
                self._quiet_since = time.monotonic()
        is_quiet = self._quiet_since and time.monotonic() - self._quiet_since > _QUIET_SECONDS
        if is_quiet and tracker.open:
            self._quiet_since = None
            lines.append(one_line(f"Still to come: {listing(sorted(tracker.open))}"))
        self._say(lines)
        self._draw(self._progress(len(tracker.entries) - len(tracker.open), len(tracker.entries)))

    def clear(self) -> None:
        self._draw("")

    def _progress(self, done: int, total: int) -> str:
        filled = _BAR_CELLS * done // max(total, 1)
        shown = [o for o in WORST_FIRST if self._counts[o] and o != SUCCEEDED]
        counts = ", ".join(f"{self._counts[outcome]} {outcome}" for outcome in shown)
        return f"[{'#' * filled:-<{_BAR_CELLS}}] {done}/{total} {counts}"

    def _say(self, lines: list[str]) -> None:
        if lines and self._lines:
            self.clear()
            _write(self._lines, "\n".join(lines) + "\n")

    def _draw(self, bar: str) -> None:
        if self._terminal and bar != self._bar:
            self._bar, columns = bar, 0
            with contextlib.suppress(OSError):
                columns = os.get_terminal_size(self._terminal.fileno()).columns
            # A line that wraps could not be drawn over.
            _write(self._terminal, _CLEAR_LINE + bar[: (columns or 80) - 1])


def _write(stream: TextIO, text: str) -> None:
    with contextlib.suppress(OSError):  # a reader that has left must not change the exit status
        encoding = stream.encoding or "utf-8"
        stream.write(text.encode(encoding, "replace").decode(encoding))
        stream.flush()


@contextlib.contextmanager
def opened(opts: Mapping[str, Any], runner: str) -> Iterator[Console]:
    """Silent, unless salt-run was started for this runner: the API and reactors call it too."""
    if opts.get("fun") != runner or threading.current_thread() is not threading.main_thread():
        yield Console()
        return
    # A pipe, and any outputter but ours, get only the report: `--out=json` must stay JSON.
    is_for_people = opts.get("output", "holdfast") == "holdfast" and sys.stdout.isatty()
    stream = sys.stdout if is_for_people else sys.stderr
    console = Console(None if opts.get("quiet") else stream)

    def leave(*_: object) -> None:
        if console.is_left:
            raise SystemExit(1)
        console.is_left = True

    # For good: Salt's own handlers exit with status 0.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, leave)
    try:
        yield console
    finally:
        console.clear()
        console.is_left = True
