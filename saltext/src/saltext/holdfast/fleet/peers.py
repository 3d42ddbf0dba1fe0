"""The nodes of a cluster without a shared database send each other their sightings.

They go over Salt's bus, which any minion can write to, and so are sealed. A node that starts, or
misses a message, takes a new `epoch`, and at that the others send all that they have.
"""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass

from ..errors import SealError
from ..extension import Extension
from .sighting import Sighting

TAG = "holdfast/fleet/sightings"
_MESSAGE_BYTES = 200_000  # with one more sighting, and in hex, well under Salt's max_event_size
_PURPOSE = "sightings"


@dataclass(frozen=True)
class News:
    master: str
    name: str
    changes: dict[str, Sighting | None]
    wants_all: bool


class Peers:
    def __init__(self, ext: Extension, name: str) -> None:
        self._ext = ext
        self._name = name
        self._run = self._epoch = secrets.token_hex(8)
        self._sent = 0
        self._last: dict[str, tuple[str, str, int]] = {}  # by master: run, epoch and number

    def send(self, changes: Mapping[str, Sighting | None]) -> None:
        """With none, it says that this node is watching."""
        entries: dict[str, str] = {}
        size = 0
        for minion, seen in changes.items():
            if size > _MESSAGE_BYTES:
                self._fire(entries)
                entries, size = {}, 0
            entries[minion] = seen.encode() if seen else ""
            size += len(minion) + len(entries[minion])
        self._fire(entries)

    def _fire(self, entries: Mapping[str, str]) -> None:
        self._sent += 1
        message = [self._ext.node_id, self._name, self._run, self._epoch, self._sent, entries]
        self._ext.master.fire(TAG, {"sealed": self._ext.cipher.seal(message, _PURPOSE).hex()})

    def receive(self, load: Mapping[str, object]) -> News | None:
        try:
            message = self._ext.cipher.open(bytes.fromhex(str(load.get("sealed"))), _PURPOSE)
        except (SealError, ValueError):
            return None
        master, name, run, epoch, number, entries = message
        last_run, last_epoch, last_number = self._last.get(master, ("", "", 0))
        last_number = last_number if run == last_run else 0
        if master == self._ext.node_id or number <= last_number:
            return None
        if number != last_number + 1:
            self._epoch = secrets.token_hex(8)
        self._last[master] = (run, epoch, number)
        changes = {minion: Sighting.decode(t) if t else None for minion, t in entries.items()}
        return News(master, name, changes, wants_all=epoch != last_epoch)
