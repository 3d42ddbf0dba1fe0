"""What a job has done so far, for the process that must return in its place should it be killed.

It is kept in memory that both share, since results hold secrets and the disk may be what hangs.
"""

from __future__ import annotations

import contextlib
import dataclasses
import os
import time
from collections.abc import Iterator
from typing import Any, Literal

import msgpack
import salt.payload

Entry = Literal["begun", "ended", "command", "output", "busy", "stored"]


@dataclasses.dataclass
class Account:
    results: dict[str, Any] = dataclasses.field(default_factory=dict)  # of states, by tag
    unfinished: dict[str, Any] = dataclasses.field(default_factory=dict)
    command: str = ""
    output: dict[str, str] = dataclasses.field(default_factory=dict)
    busy: bool = False  # with a step that ends by itself once the job's other processes have
    stored: bool = False


class Journal:
    def __init__(self, seconds: float) -> None:
        """`seconds` is the time to the deadline, or 0."""
        self._fd = os.memfd_create("holdfast-journal")
        self._writer = 0
        self.deadline = time.monotonic() + seconds if seconds else float("inf")

    def begin(self) -> None:
        """In the job's process. Those that it forks, for parallel states, do not write."""
        self._writer = os.getpid()

    def is_overdue(self) -> bool:
        return os.getpid() == self._writer and time.monotonic() >= self.deadline

    def write(self, entry: Entry, *details: Any) -> None:
        if os.getpid() != self._writer:
            return
        # A result that cannot be packed is Salt's to report.
        with contextlib.suppress(Exception), open(self._fd, "ab", closefd=False) as file:
            file.write(msgpack.packb(salt.payload.dumps([entry, *details], use_bin_type=True)))

    @contextlib.contextmanager
    def busy(self) -> Iterator[None]:
        self.write("busy", True)
        try:
            yield
        finally:
            self.write("busy", False)

    @contextlib.contextmanager
    def storing(self) -> Iterator[None]:
        with self.busy():
            yield
            self.write("stored")

    def read(self) -> Account:
        account = Account()
        entries = msgpack.Unpacker(max_buffer_size=0)
        entries.feed(os.pread(self._fd, os.fstat(self._fd).st_size, 0))
        for packed in entries:
            entry, *details = salt.payload.loads(packed, encoding="utf-8")
            if entry == "begun":
                account.unfinished[details[0]] = details[1]
            elif entry == "ended":
                account.results[details[0]] = details[1]
                account.unfinished.pop(details[0], None)
            else:
                setattr(account, entry, details[0] if details else True)
        return account
