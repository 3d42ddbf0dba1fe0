"""What a job has done so far, for the process that must return in its place should it be killed.

It is kept in memory that both share, since results hold secrets and the disk may be what hangs.
"""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import fcntl
import mmap
import os
import signal
import struct
import time
from collections.abc import Iterator
from types import FrameType
from typing import Any, Literal

import msgpack
import salt.payload

from holdfast_worker.memory_file import memory_file

Entry = Literal[
    # Of a function, in a job of several.
    "called",
    "returned",
    # Of a state. One that was only tried, for `prereq`, is dropped.
    "begun",
    "ended",
    "dropped",
    # Of what a state or a function does.
    "place",
    "command",
    "output",
    # Of a process.
    "busy",
    "gave_up",
    "stored",
]
_TIME = struct.Struct("d")


@dataclasses.dataclass
class Activity:
    place: str = ""  # a line for the return, such as the SLS that is being rendered
    command: str = ""
    output: dict[str, str] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass
class Account:
    function: int = 0  # the one that runs, in a job of several
    returned: dict[int, tuple[Any, int]] = dataclasses.field(default_factory=dict)  # with retcode
    results: dict[str, Any] = dataclasses.field(default_factory=dict)  # of states, by tag
    unfinished: dict[str, Any] = dataclasses.field(default_factory=dict)
    # By tag too, and under "" outside any state.
    activities: dict[str, Activity] = dataclasses.field(
        default_factory=lambda: collections.defaultdict(Activity)
    )
    # Processes with a step that ends by itself once the job's other processes have.
    busy: set[int] = dataclasses.field(default_factory=set)
    gave_up: bool = False
    stored: bool = False

    def take(self, entry: Entry, subject: str, *details: Any) -> None:
        if entry == "called":
            self.function, self.results, self.unfinished = details[0], {}, {}
        elif entry == "returned":
            self.returned[self.function] = details[0], details[1]
        elif entry == "begun":
            self.results.pop(subject, None)
            self.activities.pop(subject, None)
            self.unfinished[subject] = details[0]
        elif entry == "ended":
            self.results[details[0]] = details[1]
            self.unfinished.pop(details[0], None)
        elif entry == "dropped":
            self.unfinished.pop(subject, None)
        elif entry == "place":
            self.activities[subject].place = details[0]
        elif entry == "command":
            self.activities[subject].command, self.activities[subject].output = details[0], {}
        elif entry == "output":
            output = self.activities[subject].output
            output[details[0]] = output.get(details[0], "") + details[1]
        elif entry == "busy":
            (self.busy.add if details[1] else self.busy.discard)(details[0])
        else:
            setattr(self, entry, True)


class Journal:
    def __init__(self, seconds: float) -> None:
        """`seconds` is the time to the deadline, or 0."""
        self._fd = memory_file("holdfast-journal")
        fcntl.fcntl(self._fd, fcntl.F_SETFL, os.O_APPEND)
        self._writer = 0
        self._busy = False
        self._deadline = mmap.mmap(-1, _TIME.size)
        _TIME.pack_into(self._deadline, 0, time.monotonic() + (seconds or float("inf")))
        self.subject = ""  # the tag of the state that this process is in

    @property
    def deadline(self) -> float:
        return float(_TIME.unpack_from(self._deadline)[0])

    def postpone(self, seconds: float) -> None:
        _TIME.pack_into(self._deadline, 0, self.deadline + seconds)

    def begin(self) -> None:
        """In the job's process, and in that of a parallel state. No other fork writes."""
        self._writer = os.getpid()

        # The keeper cannot spare a process: Salt's handler passes the signal on to all below.
        def end_unless_busy(number: int, _frame: FrameType | None) -> None:
            if not (self._busy and self.is_overdue()):
                signal.signal(number, before)
                signal.raise_signal(number)

        before = signal.signal(signal.SIGTERM, end_unless_busy)

    def is_overdue(self) -> bool:
        return os.getpid() == self._writer and time.monotonic() >= self.deadline

    def write(self, entry: Entry, *details: Any) -> None:
        if os.getpid() != self._writer:
            return
        # A result that cannot be packed is Salt's to report.
        with contextlib.suppress(Exception):
            packed = salt.payload.dumps([entry, self.subject, *details], use_bin_type=True)
            os.write(self._fd, msgpack.packb(packed))

    @contextlib.contextmanager
    def busy(self) -> Iterator[None]:
        self._busy = True
        self.write("busy", os.getpid(), True)
        try:
            yield
        finally:
            self.write("busy", os.getpid(), False)
            self._busy = False

    @contextlib.contextmanager
    def storing(self) -> Iterator[None]:
        with self.busy():
            yield
            self.write("stored")

    def read(self) -> Account:
        account = Account()
        entries = msgpack.Unpacker(max_buffer_size=0)
        entries.feed(os.pread(self._fd, os.fstat(self._fd).st_size, 0))
        # A process may be killed within an entry, and not all that can be packed can be unpacked.
        with contextlib.suppress(ValueError):
            for packed in entries:
                with contextlib.suppress(Exception):
                    account.take(*salt.payload.loads(packed, encoding="utf-8"))
        return account
