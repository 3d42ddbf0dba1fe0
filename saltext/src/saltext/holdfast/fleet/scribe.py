"""Takes sightings to the database, in order, and fires the events that come of them.

While the database is away they wait in memory.
"""

import time
from collections import deque
from collections.abc import Mapping

from ..extension import Extension
from ..store.fleet import MOST_AT_ONCE, STALE_SECONDS
from . import view
from .sighting import Sighting
from .verdict import Outcome

MOST_WAITING = 100_000
_BATCHES_A_STEP = 4


class Scribe:
    def __init__(self, ext: Extension, speaks_for_all: bool) -> None:
        """Unless it `speaks_for_all`, each master has a copy, and fires only what it saw itself."""
        self._ext = ext
        self._speaks_for_all = speaks_for_all
        self._waiting: deque[tuple[str, str, Sighting | None]] = deque()
        self._most_waiting = MOST_WAITING
        self._beats: dict[str, str] = {}
        self._again: dict[str, float] = {}
        self._returned: set[str] = set()  # masters whose sightings count again
        self._patient_until = 0.0

    def add(self, master: str, changes: Mapping[str, Sighting | None]) -> None:
        self._waiting += ((master, minion, seen) for minion, seen in changes.items())
        if len(self._waiting) > self._most_waiting:  # the timelines lose, and the verdicts do not
            newest = {(master, minion): seen for master, minion, seen in self._waiting}
            self._waiting = deque((*key, seen) for key, seen in newest.items())
            self._most_waiting = len(self._waiting) + MOST_WAITING

    def beat(self, master: str, name: str) -> None:
        self._beats[master] = name

    def write(self, now: float) -> None:
        """Raises StoreError, and then loses nothing."""
        fleet = self._ext.fleet
        for master, name in self._beats.items():
            if fleet.beat(master, name):
                self._returned.add(master)
                if master == self._ext.node_id:  # what kept this one away may have kept the others
                    self._patient_until = time.monotonic() + STALE_SECONDS
        has_beaten, self._beats = bool(self._beats), {}
        for _ in range(_BATCHES_A_STEP):
            if self._waiting:
                self._write_batch(now)
        if self._returned and not self._waiting:
            for master in self._returned:
                self._again |= dict.fromkeys(fleet.not_up_with(master), now)
            self._returned.clear()
        if has_beaten and time.monotonic() >= self._patient_until:
            gone = [master for master, one in fleet.witnesses().items() if not one.is_watching]
            self._again |= dict.fromkeys(fleet.up_by(gone), now)
        if due := [minion for minion, when in self._again.items() if when <= now][:MOST_AT_ONCE]:
            outcomes = fleet.decide(due, now)
            for minion in due:
                del self._again[minion]
            self._announce(outcomes)

    def _write_batch(self, now: float) -> None:
        master = self._waiting[0][0]
        batch: dict[str, Sighting | None] = {}
        for whose, minion, seen in self._waiting:
            if whose != master or minion in batch or len(batch) == MOST_AT_ONCE:
                break
            batch[minion] = seen
        outcomes = self._ext.fleet.record(master, batch, now)
        for _ in batch:
            self._waiting.popleft()
        self._announce(outcomes)

    def _announce(self, outcomes: Mapping[str, Outcome]) -> None:
        for minion, outcome in outcomes.items():
            if outcome.again:
                self._again[minion] = outcome.again
            if self._speaks_for_all or outcome.verdict.witness == self._ext.node_id:
                for event in outcome.events:
                    data = {"id": minion, **view.row_of(outcome.verdict)}
                    self._ext.master.fire(f"holdfast/minion/{minion}/{event}", data)
