"""One daemon's connection to this master, and what its silence means.

    with a trail     up until `limit` after its last step: then down, `silent`
                     up until CLOSE_GRACE after its close: then down, `closed`
    without one      up until `limit` after its last word: then unknown, `unseen`
                     and once a `present` is overdue: down, `silent`
    after a goodbye  down at once, or unknown if it has only `moved`

Whether the minion is to blame for `silent` and `closed` is for the watch to say.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from .sighting import CLOSED, DOWN, MOVED, SILENT, UNKNOWN, UNSEEN, UP
from .trail import Trail
from .word import GOODBYE, HELLO, STOPS, Word

CLOSE_GRACE = 10.0  # to connect again, here or to another master
_SHORTEST_LIMIT = 14.0
_LATE_SECONDS = 1.5
_FAILOVER_SECONDS = 6.25  # two timeouts and a sign-in, after the probe that went unanswered
_PRESENT_MARGIN = 120.0


class Standing(NamedTuple):
    state: str
    reason: str
    since: float


class Link:
    def __init__(self, word: Word) -> None:
        self.word = word  # the last hello or `present`
        self.goodbye: Word | None = None
        self.trail: Trail | None = None
        self.account: dict[str, Any] | None = dict(word.account or {})
        self.began = word.time
        self.is_awaited = False  # it was connected before the watch began
        self.is_blamed = False
        self.excuse: Standing | None = None  # the master's own trouble, and when it was last seen
        self.verdict: Standing | None = None  # as the watch has last judged it
        self.connection: tuple[bytes | None, bool] = (None, False)  # its peer, and if it is open
        self.hear(word)

    def hear(self, word: Word) -> None:
        if word.kind == GOODBYE:
            self.goodbye = word
            return
        if word.kind == HELLO:
            self.account, self.began = dict(word.account or {}), word.time
            self.is_blamed = False
        self.word, self.goodbye = word, None
        self.gap = 1.25 * word.probe_interval + _LATE_SECONDS  # the longest between two steps
        self.limit = max(self.gap + _FAILOVER_SECONDS, _SHORTEST_LIMIT)
        self._present_limit = word.present_interval * 1.25 + _PRESENT_MARGIN
        if not word.present_interval:
            self._present_limit = math.inf
        old = self.trail
        if not (word.clue and old and old.socket and old.clue.secret == word.clue.secret):
            self.trail = Trail(word.clue) if word.clue else None

    def set_back_to(self, now: float) -> None:
        """The clock may have been set back, and a sign of life in its future would not age."""
        self.word = replace(self.word, time=min(self.word.time, now))
        self.began = min(self.began, now)
        if self.goodbye:
            self.goodbye = replace(self.goodbye, time=min(self.goodbye.time, now))
        if self.trail:
            self.trail.set_back_to(now)

    @property
    def heard(self) -> float:
        if self.goodbye:
            return self.goodbye.time
        return max(self.word.time, self.trail.heard if self.trail else 0)

    @property
    def slowness(self) -> float:
        """How much later than others it finds out that its connection is gone."""
        return self.limit - _SHORTEST_LIMIT

    def is_sought(self, now: float) -> bool:
        if self.trail is None or self.trail.socket or self.goodbye:
            return False
        return now < self.word.time + self.limit or not self.trail.was_sought

    def standing(self, now: float) -> Standing:
        if goodbye := self.goodbye:
            if goodbye.successor:
                return Standing(UNKNOWN, MOVED, goodbye.time)
            reason = goodbye.reason if goodbye.reason in STOPS else STOPS[0]
            return Standing(DOWN, reason, goodbye.time)
        heard, trail = self.heard, self.trail
        if self.is_awaited:
            return Standing(DOWN, SILENT, heard)
        limit = self.limit
        if trail and trail.socket:
            if not self.word.probe_interval:
                limit = self._present_limit
            if trail.closed and trail.closed <= heard + limit:
                if now >= trail.closed + CLOSE_GRACE:
                    return Standing(DOWN, CLOSED, trail.closed)
            elif now > heard + limit:
                return Standing(DOWN, SILENT, heard)
        elif now > heard + max(self._present_limit, limit):
            return Standing(DOWN, SILENT, heard)
        elif now > heard + limit:
            return Standing(UNKNOWN, UNSEEN, heard + limit)
        return Standing(UP, self.word.reason, self.began)
