"""Gets a file's chunks in order, asking for the next ones before they are needed.

A master serves `file_buffer_size` bytes from any offset. Only its replies show that size.
"""

from __future__ import annotations

import collections
import contextlib
import select
import socket
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import salt.payload
import salt.utils.gzip_util
from salt.exceptions import SaltClientError, SaltReqTimeoutError

from holdfast_worker.channel import Daemon, Patience

# Of three under way, two fill the line while the third's successor is asked for. On a very slow
# line that round trip does not matter, and an outage costs all that is under way.
_MOST_UNDER_WAY = 3
_MOST_SECONDS_UNDER_WAY = 40.0
_MOST_HELD = 6  # chunks that have overtaken an earlier one
_FAILURES = (OSError, SaltClientError, SaltReqTimeoutError)


class Chunk(NamedTuple):
    data: bytes  # empty at the end of the file
    name: str  # of the file in Salt's cache; empty if the master does not have it

    @staticmethod
    def in_reply(reply: Any) -> Chunk | None:
        """Takes a reply that was unpacked raw. A master that has failed sends a text, or False."""
        data = reply.get(b"data") if isinstance(reply, dict) else None
        if not isinstance(data, bytes):
            return None
        if data and reply.get(b"gzip"):
            data = salt.utils.gzip_util.uncompress(data)
        return Chunk(data, (reply.get(b"dest") or b"").decode(errors="surrogateescape"))


class Chunks:
    def __init__(self, daemon: Daemon, load: dict[str, Any], patience: Patience) -> None:
        self._daemon, self._load, self._patience = daemon, load, patience
        self._asked: dict[int, socket.socket] = {}  # by offset
        self._held: dict[int, Chunk | None] = {}
        self._questions: dict[socket.socket, Callable[[Any], None]] = {}
        self._window = 1
        self._arrived_at = time.monotonic()
        self._intervals: collections.deque[float] = collections.deque(maxlen=2 * _MOST_UNDER_WAY)
        self._stride = 0  # the size of a chunk, once one has come
        self.end: int | None = None  # nothing is asked for ahead from here on

    def follow(self, first: Chunk, seconds: float) -> None:
        """The first chunk has come some other way, in that time."""
        self._stride = len(first.data)
        self._set_window(seconds)

    def close(self) -> None:
        for connection in (*self._asked.values(), *self._questions):
            connection.close()
        self._asked, self._questions = {}, {}

    def ask_ahead(self, offset: int) -> None:
        count = _MOST_HELD if self._stride else 1
        offsets = [offset + self._stride * number for number in range(count)]
        # Another master may have chunks of another size.
        for stray in self._asked.keys() - offsets:
            self._asked.pop(stray).close()
        self._held = {at: chunk for at, chunk in self._held.items() if at in offsets}
        for at in offsets:
            is_past_end = at != offset and self.end is not None and at >= self.end
            if is_past_end or len(self._asked) >= self._window:
                return
            if at not in self._asked and at not in self._held:
                if not (connection := self._begin({**self._load, "loc": at})):
                    return
                self._asked[at] = connection

    def ask_beside(self, command: str, on_answer: Callable[[Any], None]) -> None:
        """A question about the file, whose answer may come during a later at(), or never."""
        load = {"cmd": command, "path": self._load["path"], "saltenv": self._load["saltenv"]}
        if connection := self._begin(load):
            self._questions[connection] = on_answer

    def at(self, offset: int) -> Chunk | None:
        """None if the master's reply makes no sense."""
        while offset not in self._held:
            self.ask_ahead(offset)
            if offset not in self._asked or not self._take_replies():
                self._wait_for_one(offset)
        chunk = self._held.pop(offset)
        if chunk and chunk.data:
            self._stride = len(chunk.data)
        return chunk

    def _begin(self, load: dict[str, Any]) -> socket.socket | None:
        with contextlib.suppress(OSError):
            return self._daemon.begin("request", load, self._patience, self._daemon.master is None)
        return None

    def _take_replies(self) -> bool:
        """False if a chunk has failed, or if none comes."""
        poller = select.poll()
        for connection in (*self._asked.values(), *self._questions):
            poller.register(connection, select.POLLIN)
        ready = {descriptor for descriptor, _ in poller.poll(2000 * _MOST_SECONDS_UNDER_WAY)}
        answered = [each for each in self._questions if each.fileno() in ready]
        for connection in answered:
            on_answer = self._questions.pop(connection)
            with contextlib.suppress(*_FAILURES):
                on_answer(salt.payload.loads(Daemon.finish(connection)))
        try:
            for at in [at for at, each in self._asked.items() if each.fileno() in ready]:
                self._hold(at, Daemon.finish(self._asked.pop(at)))
        except _FAILURES:
            return False
        return bool(ready)

    def _wait_for_one(self, offset: int) -> None:
        """As any request of the job's does, through outages and restarts of the daemon."""
        begun = self._asked.pop(offset, None)
        self.close()
        if offset not in self._held:
            load = {**self._load, "loc": offset}
            self._hold(offset, self._daemon.ask("request", load, self._patience, begun))

    def _hold(self, offset: int, packed: bytes) -> None:
        chunk = self._held[offset] = Chunk.in_reply(salt.payload.loads(packed, raw=True))
        if chunk and not chunk.data:
            self.end = offset
            return
        before, self._arrived_at = self._arrived_at, time.monotonic()
        self._set_window(self._arrived_at - before)

    def _set_window(self, interval: float) -> None:
        # Chunks that share a line arrive in bunches, so one interval says little.
        self._intervals.extend([interval] * (1 if self._intervals else 2 * _MOST_UNDER_WAY))
        usual = max(sum(self._intervals) / len(self._intervals), 0.001)
        self._window = max(1, min(int(_MOST_SECONDS_UNDER_WAY / usual), _MOST_UNDER_WAY))
