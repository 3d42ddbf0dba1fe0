"""Everything that crosses a master's event bus, across its restarts."""

import contextlib
import fnmatch
import socket
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgpack

from .waiting import DEADLINE


@dataclass(frozen=True)
class Event:
    tag: str
    data: Any
    time: float  # time.monotonic() when it was heard


Condition = Callable[[Any], object]


class Events:
    """Tags are globs, `where` tests an event's data, and `since` is a value from mark()."""

    def __init__(self, bus: Path) -> None:
        self.connected = False
        self._bus = bus
        self._heard: list[Event] = []
        self._forgotten: set[str] = set()
        self._changed = threading.Condition()
        self._closed = threading.Event()
        threading.Thread(target=self._listen, daemon=True).start()

    def mark(self) -> int:
        return len(self._heard)

    def matching(self, tag: str, since: int = 0, where: Condition | None = None) -> list[Event]:
        return _select(self._heard[since:], tag, where)

    def wait(
        self,
        tag: str,
        since: int = 0,
        where: Condition | None = None,
        count: int = 1,
        timeout: float = DEADLINE,
    ) -> Event:
        """Return the `count`th such event. Those already heard count too."""
        deadline = time.monotonic() + timeout
        found: list[Event] = []
        with self._changed:
            while True:
                found += _select(self._heard[since:], tag, where)
                since = len(self._heard)
                if len(found) >= count:
                    return found[count - 1]
                if not self._changed.wait(deadline - time.monotonic()):
                    raise TimeoutError(f"heard {len(found)} of {count} {tag} in {timeout:g} s")

    def forget(self, minion_id: str) -> None:
        """Blank the events from and about a minion, late ones too. Marks stay valid."""
        with self._changed:
            self._forgotten.add(minion_id)
            self._heard = list(map(self._unless_forgotten, self._heard))

    def clear(self) -> None:
        with self._changed:
            self._heard = []

    def _unless_forgotten(self, event: Event) -> Event:
        sender = event.data.get("id") if isinstance(event.data, dict) else None
        if self._forgotten.isdisjoint([str(sender), *event.tag.split("/")[2:]]):
            return event
        return Event("", {}, event.time)

    def close(self) -> None:
        self._closed.set()

    def _listen(self) -> None:
        while not self._closed.wait(0.02):
            with socket.socket(socket.AF_UNIX) as bus, contextlib.suppress(OSError):
                bus.connect(str(self._bus))
                self.connected = True
                self._read(bus)
            self.connected = False

    def _read(self, bus: socket.socket) -> None:
        for frame in _frames(bus):
            now = time.monotonic()
            tag, _, packed = frame[b"body"].partition(b"\n\n")
            data = msgpack.unpackb(packed, strict_map_key=False, unicode_errors="surrogateescape")
            with self._changed:
                event = Event(tag.decode(errors="replace"), data, now)
                self._heard.append(self._unless_forgotten(event))
                self._changed.notify_all()


def _frames(bus: socket.socket) -> Iterator[Any]:
    """MessagePack maps, back to back; Salt 3006 puts a 4-byte length before each."""
    frames = msgpack.Unpacker(raw=True, max_buffer_size=0)
    with bus.makefile("rb") as stream:
        has_lengths = stream.peek(1)[:1] < b"\x80"
        while received := (
            stream.read(int.from_bytes(stream.read(4), "big")) if has_lengths else stream.read1()
        ):
            frames.feed(received)
            yield from frames


def _select(events: list[Event], tag: str, where: Condition | None) -> list[Event]:
    return [
        event
        for event in events
        if event.tag
        and fnmatch.fnmatchcase(event.tag, tag)
        and (where is None or where(event.data))
    ]
